-- One row per month of returns: the most rows that any run has seen, and how many of them are gone.
-- The newest four weeks are left out, since a fresh return may still be re-dated or withdrawn, and
-- so are returns older than all orders. Rows that moved to another source are not gone.
with changes as (
    select source, day, rows as had, rows as fewer, outcome from previous_row_days where kind = 'returns'
    union all
    select source, day, 0, -rows, outcome from row_days where kind = 'returns'
),

sources as (
    select source, date_trunc('month', day) as month, max(day) as day, sum(had) as had, sum(fewer) as fewer
    from changes
    where outcome in ('used', 'unmatched', 'after_as_of', 'vanished')
        and day >= (select min(day) from row_days where kind = 'orders')
        and day <= (select max(day) - 28 from previous_row_days where kind = 'returns' and outcome = 'used')
    group by all
)

select
    arg_max(source, (fewer, source)) as source,
    max(day) as day,
    sum(had)::bigint as had,
    greatest(0, sum(fewer))::bigint as vanished
from sources
group by month
