-- One row per day and segment: its closed lines, and what became of them. Segments are counted by
-- period, as in cells.sql. A line that may have come back is an unexplained return.
select
    month,
    is_recent,
    coalesce(order_date, period) as day,
    {{ segment_columns }},
    count(*) as lines,
    count_if(is_returned or is_unexplained) as returned_lines,
    count(*) filter (label = 'too_small') as too_small_lines,
    count(*) filter (label = 'too_large') as too_large_lines,
    count_if(is_unexplained) as unexplained_lines
from labelled_lines
where is_closed
group by month, is_recent, period, grouping sets ((order_date), {{ dimensions }})
