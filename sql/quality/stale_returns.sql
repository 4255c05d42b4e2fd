-- One row per channel whose lines wait for its horizon to move.
-- A silence counts only if the channel's usual pace would have brought several returns in it.
select channel as subject, horizon, pending_lines, as_of - horizon as silent_days
from channels join horizons using (channel), run
where pending_lines > 0 and silent_days * returned_lines / greatest(horizon - first_day + 1, 1) >= 10
