-- One row per kind of labelled line. Lines that agree in these columns pass or fail together, so
-- the suite judges every line at the cost of a few rows.
select
    rule as subject, status, label,
    sum(lines)::bigint as lines,
    sum(returned_lines)::bigint as returned_lines,
    sum(lines - returned_lines)::bigint as kept_lines
from line_days
group by all
