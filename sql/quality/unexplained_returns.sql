-- One row per channel and period: the returns that no rule explains.
select
    channel as subject, first_day, unexplained, returned,
    rate(unexplained, returned) as unexplained_share,
    wilson(unexplained, returned, -z) as unexplained_share_low
from closed_returns, run
