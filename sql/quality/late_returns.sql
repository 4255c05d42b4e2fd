-- One row per channel and period: the returns that came after their window closed.
select
    channel as subject, first_day, late, returned,
    rate(late, returned) as late_share,
    wilson(late, returned, -z) as late_share_low
from closed_returns, run
