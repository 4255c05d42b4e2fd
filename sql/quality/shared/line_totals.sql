-- One row: the order lines, by how far they have come.
select
    coalesce(sum(lines), 0)::bigint as order_lines,
    coalesce(sum(lines) filter (status = 'pending'), 0)::bigint as pending_lines,
    coalesce(sum(lines) filter (status = 'labelled'), 0)::bigint as labelled_lines,
    coalesce(sum(lines) filter (is_closed), 0)::bigint as closed_lines
from line_days
