-- One row: the usable order lines, and what became of the other rows.
select
    '(all)' as subject,
    (select order_lines from line_totals) as order_lines,
    coalesce(sum(rows), 0)::bigint as rows_read,
    coalesce(sum(rows) filter (outcome = 'rejected'), 0)::bigint as rejected,
    coalesce(sum(rows) filter (outcome = 'after_as_of'), 0)::bigint as later
from row_days
where kind = 'orders'
