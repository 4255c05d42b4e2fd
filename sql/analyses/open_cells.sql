-- One row per order day, channel, version, prediction and return so far, over the open lines.
-- It holds no age, which would change with the horizon.
select
    month,
    order_date,
    channel,
    version,
    predicted,
    if(is_returned, coalesce(early_label::text, 'excluded'), 'fit') as outcome,
    returned_on,
    count(*) as lines
from scored_lines
where is_open
group by all
