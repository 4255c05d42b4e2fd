-- One row per source of the last run: the rows that it had then and lacks now.
-- Only days that both runs saw are compared, or a rolling export's new rows would hide its losses.
-- Rows that moved to another source of their kind are not lost, and nor are duplicates.
with earlier as (
    select source, kind, day, rows
    from previous_row_days, run
    where outcome in ('used', 'unmatched') and coalesce(day <= as_of, true)
),

sources as (
    select source, kind, sum(rows)::bigint as had, max(coalesce(day, 'infinity'::date)) as last_day
    from earlier
    group by source, kind
),

changes as (
    select source, kind, day, rows as fewer from earlier
    union all
    select source, kind, day, -rows from row_days where outcome in ('used', 'unmatched', 'after_as_of')
),

beginnings as (
    select source, min(day) as first_day from row_days where day is not null group by source
)

select
    sources.source, had, first_day,
    greatest(0, least(sum(fewer), sum(fewer) filter (changes.source = sources.source)))::bigint as lost,
    least(lost, coalesce(sum(fewer) filter (changes.source = sources.source and day < first_day), 0))::bigint
        as rolled_off
from sources
join changes on changes.kind = sources.kind and coalesce(day <= last_day, true)
left join beginnings on beginnings.source = sources.source
group by sources.source, had, first_day
