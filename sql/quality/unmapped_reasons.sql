-- One row per channel and period: the returns whose reason is in no list.
with commonest as (
    select coalesce(string_agg(to_json(reason), ', ' order by lines desc, reason), 'none') as reasons
    from (from unmapped_reasons order by lines desc, reason limit 5)
)

select
    channel as subject, first_day, unmapped, returned, reasons,
    rate(unmapped, returned) as unmapped_share,
    wilson(unmapped, returned, -z) as unmapped_share_low
from closed_returns, commonest, run
