-- One row per order week, channel, category and cell. Lines without a label are counted too, to
-- tell when the week has closed.
select
    month,
    order_date - (isodow(order_date) - 1)::integer as week,
    channel,
    category,
    is_open,
    actual,
    predicted,
    count(*) as lines
from scored_lines
group by all
