-- One row per source that has rows. A few bad rows in a tiny file are no pattern.
with sources as (
    select
        source,
        coalesce(sum(rows) filter (outcome = 'rejected'), 0)::bigint as rejected,
        sum(rows)::bigint as rows_read
    from row_days
    group by source
),

firsts as (
    select source, arg_min(format('{}, row {}: {}', file, row_number, cause), (file, row_number)) as example
    from rejected_rows
    group by source
)

select
    source as subject, rejected, rows_read, example,
    rate(rejected, rows_read) as rejected_share,
    if(rejected >= least(5, rows_read), wilson(rejected, rows_read, -z), 0) as rejected_share_low
from sources left join firsts using (source), run
