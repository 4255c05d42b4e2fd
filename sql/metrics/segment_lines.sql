-- One row per segment, whatever its lines' status: which values the data has, and how often.
select month, {{ segment_columns }}, count(*) as lines
from labelled_lines
group by month, grouping sets ({{ dimensions }})
