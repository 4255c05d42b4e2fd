-- One row per source of line-keyed predictions and period: those that should have found an order,
-- and did not. A prediction dated outside the orders export is of an order outside it. Many have
-- no date, or that of a later batch job, so unmatched ones count only as far as their model left
-- lines unscored.
with export as (select min(order_date) as first_day, max(order_date) as last_day from line_days),

periods as (
    select period, if(period = 'all', first_day, greatest(first_day, last_day - 27)) as since, last_day
    from export, (values ('all'), ('recent')) as periods (period)
    where first_day is not null
),

-- A model that stops matching looks retired. It passes for that only if its unmatched predictions
-- have no date, and another model goes on.
unscored as (
    select
        period, model,
        sum(unscored_lines) as lines,
        sum(unscored_lines) filter (is_in_use or order_date > last_scored_by_any) as lines_in_use
    from model_days join periods on order_date >= since
    where has_begun
    group by period, model
),

lacking as (
    select
        period,
        sum(least(lines, rows)) as if_dated,
        sum(least(coalesce(lines_in_use, 0), rows)) as if_undated
    from unscored join unmatched_models using (model)
    group by period
),

sources as (
    select
        source, period, since,
        sum(if(outcome = 'used' and (period = 'all' or day >= since), rows, 0)) as matched,
        sum(if(outcome = 'unmatched' and day between since and last_day, rows, 0)) as dated,
        sum(if(outcome = 'unmatched' and day is null and period = 'all', rows, 0)) as undated
    from row_days, periods
    where kind = 'predictions' and by_line
    group by all
)

select
    source as subject, since,
    case
        when matched = 0 and period = 'all' then dated + undated
        else least(dated + undated, coalesce(if(dated > undated, if_dated, if_undated), 0))
    end::bigint as unmatched,
    (unmatched + matched)::bigint as predictions,
    rate(unmatched, predictions) as unmatched_share,
    wilson(unmatched, predictions, -z) as unmatched_share_low
from sources left join lacking using (period), run
