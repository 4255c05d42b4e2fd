-- One row per kind of look-up and period: the order lines that found no row in it.
with sources as (select kind, string_agg(source, ', ' order by source) as source from read_rows group by kind),

days as (select *, order_date > max(order_date) over () - 28 as is_recent from lookup_days)

select
    source as subject, kind, period,
    min(order_date) as first_day,
    sum(unmatched_lines)::bigint as unmatched,
    sum(lines)::bigint as order_lines,
    rate(unmatched, order_lines) as unmatched_share,
    wilson(unmatched, order_lines, -z) as unmatched_share_low
from days join sources using (kind), (values ('all'), ('recent')) as periods (period), run
where period = 'all' or is_recent
group by source, kind, period, z
