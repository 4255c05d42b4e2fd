-- One row per returns source and period: its returns that should have found an order, and did not.
-- Those from the first `return_days` of the orders export may be of earlier orders, and those
-- from after its end may be of later ones, so neither count.
with running as (
    select
        channel, order_date, lines,
        sum(lines) over (partition by channel order by order_date)
            / sum(lines) over (partition by channel) as share_so_far
    from line_days
),

-- An export can hold a few strays from long before it begins.
channels as (
    select
        min(order_date) filter (share_so_far >= 0.02) as first_day,
        max(order_date) as last_day,
        sum(lines) / (max(order_date) - min(order_date) + 1) as daily_lines
    from running
    group by channel
),

export as (select min(first_day) as first_day, max(last_day) as last_day from channels),

days as (
    select
        source, day,
        sum(if(outcome = 'used', rows, 0)) as matched,
        sum(if(outcome = 'unmatched', rows, 0)) as unmatched
    from row_days, run
    where kind = 'returns' and day <= as_of
    group by source, day
),

-- A channel whose export begins later explains as many returns as it has lines in a day.
excused as (
    select source, day, matched, unmatched, coalesce(sum(daily_lines), 0) as allowance
    from days cross join run left join channels on day <= first_day + return_days
    group by all
),

periods as (
    select
        source, period,
        -- Three weeks into an export, some return must be of one of its orders.
        period = 'all' and sum(matched) = 0 and any_value(as_of - first_day) > 21 as none_join,
        coalesce(min(day) filter (is_covered and period = 'recent'), any_value(first_day)) as since,
        sum(unmatched) filter (day >= first_day) as since_first_day,
        sum(greatest(unmatched - allowance, 0)) filter (is_covered) as unexcused,
        sum(matched + unmatched) filter (is_covered) as covered
    from (
        select *, day > first_day + return_days and day <= last_day as is_covered
        from excused, export, run, (values ('all'), ('recent')) as periods (period)
        where period = 'all' or day > last_day - 28
    )
    group by source, period
)

select
    source as subject, since,
    if(none_join, since_first_day, unexcused)::bigint as unmatched,
    if(none_join, since_first_day, covered)::bigint as returns,
    rate(unmatched, returns) as unmatched_share,
    wilson(unmatched, returns, -z) as unmatched_share_low
from periods, run
