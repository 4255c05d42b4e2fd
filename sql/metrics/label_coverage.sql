-- One row per order day and rule.
select order_date, rule, status, is_unexplained, sum(lines)::bigint as lines
from line_days
group by all
order by all
