-- One row per channel.
select channel as subject, returned_lines, lines
from channels
