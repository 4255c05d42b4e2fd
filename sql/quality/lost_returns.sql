-- One row, once a run has been published: the past returns that are gone, and who lost most.
select
    arg_max(source, (vanished, source)) as subject,
    sum(vanished)::bigint as lost,
    sum(had)::bigint as most_seen,
    rate(lost, most_seen) as lost_share,
    if(lost >= 5, lost_share, 0) as lost_share_low
from vanished_returns
having most_seen > 0
