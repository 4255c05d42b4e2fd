-- One row per source of line-keyed predictions: those that should have found an order, and did not.
-- A prediction dated outside the orders export is of an order outside it. Many have no date, or
-- that of a later batch job, so unmatched ones count only as far as their model left lines unscored.
with export as (select min(order_date) as first_day, max(order_date) as last_day from line_days),

lacking as (
    select coalesce(sum(least(lines, rows)), 0) as predictions
    from (select model, sum(unscored_lines) as lines from days_in_use group by model)
    join unmatched_models using (model)
),

sources as (
    select
        source,
        sum(if(outcome = 'used', rows, 0)) as matched,
        sum(if(outcome = 'unmatched' and coalesce(day between first_day and last_day, true), rows, 0))
            as unmatched
    from row_days, export
    where kind = 'predictions' and by_line and first_day is not null
    group by source
)

select
    source as subject,
    if(matched = 0, unmatched, least(unmatched, lacking.predictions))::bigint as part,
    (part + matched)::bigint as whole,
    rate(part, whole) as unmatched_share,
    wilson(part, whole, -z) as unmatched_share_low
from sources, lacking, run
