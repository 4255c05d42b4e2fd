-- One row per channel and period: the returned lines whose window has closed.
-- Years of good history would hide a new fault, so the newest days are judged alone as well.
select
    channel,
    period,
    min(order_date) as first_day,
    sum(returned_lines)::bigint as returned,
    sum(if(rule = 'unmapped_reason', lines, 0))::bigint as unmapped,
    least(returned, sum(if(is_unexplained, lines, 0)))::bigint as unexplained,
    sum(late_lines)::bigint as late
from line_days, (values ('all'), ('recent')) as periods (period)
where is_closed and (period = 'all' or is_recent)
group by channel, period
