-- One row per segment, cell and survey answer, for the closed lines that were answered or have no
-- label. The other closed lines are in confusion_cells already.
select month, is_recent, {{ segment_columns }}, actual, predicted, surveyed, count(*) as lines
from scored_lines
where is_closed and (surveyed is not null or actual is null)
group by month, is_recent, actual, predicted, surveyed, grouping sets ({{ dimensions }})
