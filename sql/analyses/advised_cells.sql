-- One row per segment and cell, on the lines that saw the model's advice and on those held out
-- from all advice. Without a word on `shown`, a line outside the model's holdout saw its advice.
select month, is_recent, {{ segment_columns }}, is_held_out, actual, predicted, count(*) as lines
from scored_lines
where actual is not null and (is_held_out or is_advised and coalesce(shown, not holdout))
group by month, is_recent, is_held_out, actual, predicted, grouping sets ({{ dimensions }})
