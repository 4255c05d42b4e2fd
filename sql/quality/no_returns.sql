-- One row per channel.
select channel as subject, returned_lines, pending_lines
from channels
