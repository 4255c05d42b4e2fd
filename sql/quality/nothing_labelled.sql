-- One row, while any line is pending.
select '(all)' as subject, labelled_lines, pending_lines
from line_totals
where pending_lines > 0
