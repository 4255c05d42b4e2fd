-- One row per segment and label, whatever its lines' status and whichever models scored them.
select month, is_recent, {{ segment_columns }}, label, count(*) as lines
from labelled_lines
group by month, is_recent, label, grouping sets ({{ dimensions }})
