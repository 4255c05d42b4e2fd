-- One row per feedback source and period: its answers that should have found an order, and did not.
-- Those from the first `return_days` of the orders export may be of earlier orders.
with export as (select min(order_date) as first_order, max(order_date) as last_order from line_days)

select
    source as subject,
    min(day) as first_day,
    sum(if(outcome = 'unmatched', rows, 0))::bigint as unmatched,
    sum(rows)::bigint as answers,
    rate(unmatched, answers) as unmatched_share,
    wilson(unmatched, answers, -z) as unmatched_share_low
from row_days, export, run, (values ('all'), ('recent')) as periods (period)
where kind = 'feedback' and outcome in ('used', 'unmatched')
    and day between first_order + return_days and last_order
    and (period = 'all' or day > last_order - 28)
group by source, period, z
