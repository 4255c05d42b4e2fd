-- One row per day, segment and cell. Counts only: they add up across months and workers, and rates
-- do not. Segments are counted by period, which is a month unless their weeks are published.
-- An unexplained return has no label, and is counted beside the cells.
select
    month,
    is_recent,
    coalesce(order_date, period) as day,
    {{ segment_columns }},
    actual,
    predicted,
    sum(weight)::double as lines
from scored_lines
where actual is not null or is_unexplained
group by month, is_recent, period, actual, predicted, grouping sets ((order_date), {{ dimensions }})
