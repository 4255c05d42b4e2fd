-- One row per returns source: its returns that are dated before their orders. A day's difference
-- may be one of time zones.
with swapped as (
    select
        *,
        try(make_date(year(order_date), day(order_date), month(order_date))) as other_order_date,
        try(make_date(year(returned_on), day(returned_on), month(returned_on))) as other_returned_on
    from early_returns
    where returned_on < order_date - 1
),

early as (
    select
        source,
        sum(returned_lines)::bigint as early,
        coalesce(sum(returned_lines) filter (
            returned_on - other_order_date between 0 and return_days
            or other_returned_on - order_date between 0 and return_days
            or other_returned_on - other_order_date between 0 and return_days
        ), 0)::bigint as swappable,
        max(format('a return of {} on an order of {}', returned_on, order_date)) as example
    from swapped, run
    group by source
),

sources as (select source, sum(rows)::bigint as returns from row_days where outcome = 'used' group by source)

select
    source as subject, early, swappable, example, returns,
    rate(early, returns) as early_share,
    if(early >= 5, wilson(least(early, returns), returns, -z), 0) as early_share_low
from early join sources using (source), run
