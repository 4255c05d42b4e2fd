-- One row per class: the sums that give the variance of hits from order to order.
with orders as (
    select month, is_recent, actual, order_key, count(*) as n, count(*) filter (actual = predicted) as h
    from scored_lines
    where actual is not null
    group by all
)

select
    month,
    is_recent,
    actual,
    sum(n)::bigint as lines,
    sum(h)::bigint as hits,
    sum(n * n)::bigint as lines_squared,
    sum(n * h)::bigint as lines_by_hits,
    sum(h * h)::bigint as hits_squared
from orders
group by all
