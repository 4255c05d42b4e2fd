-- One row per source of the last run: the rows that it had before the day on which it now begins.
select source as subject, first_day, rolled_off
from lost_rows
