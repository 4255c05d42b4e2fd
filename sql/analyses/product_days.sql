-- One row per product and month of closed lines, and per product, channel and day of open ones,
-- whose age says how many of their returns are still to come.
select
    month,
    product_id,
    category,
    if(is_open, channel, null) as open_channel,
    if(is_open, order_date, month) as day,
    count(*) as lines,
    count(*) filter (early_label = 'too_small') as too_small_lines,
    count(*) filter (early_label = 'too_large') as too_large_lines
from labelled_lines
where (is_closed or is_open) and product_id is not null
group by all
