-- One row per order day, channel, rule and label.
select
    order_date,
    channel,
    rule,
    status::text as status,
    label::text as label,
    is_unexplained,
    count(*) as lines,
    count_if(is_returned)::bigint as returned_lines,
    count(*) filter (returned_on > closes_on) as late_lines,
    count(*) filter (status <> 'pending' and closes_on <= horizon) as closed_lines
from labelled_lines
left join horizons using (channel)
group by all
