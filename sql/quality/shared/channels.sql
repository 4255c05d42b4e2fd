-- One row per channel that has lines which could come back.
select
    channel,
    min(order_date) as first_day,
    sum(returned_lines)::bigint as returned_lines,
    sum(if(status = 'pending', lines, 0))::bigint as pending_lines,
    sum(lines)::bigint as lines
from line_days
where is_closed or status = 'pending' or rule = 'never_returned'
group by channel
