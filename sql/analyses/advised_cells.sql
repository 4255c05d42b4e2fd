-- One row per segment and cell of a live model, on the lines that saw its advice and on those held
-- out from all advice. Without a word on `shown`, a line outside its holdout saw its advice.
select month, is_recent, {{ segment_columns }}, is_held_out, actual, predicted, count(*) as lines
from scored_lines
where actual is not null
    and coalesce(shown, holdout) is not null
    and (is_held_out or coalesce(shown, not holdout))
group by month, is_recent, is_held_out, actual, predicted, grouping sets ({{ dimensions }})
