-- The evidence's rows, one per order day, channel, rule and label, with what the checks ask of each.
-- A closed line could have been returned, and has had the time.
select
    *,
    coalesce(order_date > max(order_date) filter (is_closed) over (partition by channel) - 28, false)
        as is_recent
from line_days join rules using (rule)
