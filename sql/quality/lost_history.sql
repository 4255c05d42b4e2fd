-- One row per source of the last run.
select
    source as subject, lost, had,
    rate(lost, had) as lost_share,
    wilson(lost, had, -z) as lost_share_low
from lost_rows, run
