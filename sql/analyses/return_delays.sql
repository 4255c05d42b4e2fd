-- One row per order month, channel, outcome and days until the return, over the closed returns.
select
    month,
    date_trunc('month', order_date)::date as order_month,
    channel,
    coalesce(label::text, 'excluded') as outcome,
    greatest(returned_on - order_date, 0) as delay,
    count(*) as lines
from labelled_lines
where is_closed and returned_on is not null
group by all
