-- One row per segment and label, whichever models scored its lines.
select month, is_recent, {{ segment_columns }}, label, count(*) as lines
from labelled_lines
where label is not null
group by month, is_recent, label, grouping sets ({{ dimensions }})
