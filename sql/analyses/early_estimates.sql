-- One row per model and group of open lines: all of them, each version's and each order week's.
-- The returns seen are divided by the share that is due at their lines' ages. The rest are fits.
with aged as (
    select
        model,
        version,
        order_date,
        channel,
        predicted,
        least(horizon - order_date, $longest) as age,
        -- Only up to the horizon are the returns all known.
        if(returned_on <= horizon, outcome, 'fit') as outcome,
        if(returned_on <= horizon, least(greatest(returned_on - order_date, 0), age), null) as delay,
        sum(lines)::bigint as lines
    from open_cells
    join horizons using (channel)
    where order_date <= horizon
    group by all
),

grouped as (
    select
        * replace ('(all)' as version),
        'open' as grain,
        min(order_date) over (partition by model) as period_start
    from aged
    union all
    select
        * replace (coalesce(version, '(unknown)') as version),
        'open',
        min(order_date) over (partition by model, aged.version)
    from aged
    qualify count(aged.version) over (partition by model) > 0
    union all
    select * replace ('(all)' as version), 'week', date_trunc('week', order_date)::date
    from aged
),

keyed as materialized (
    select {model: model, version: version, grain: grain, period_start: period_start} as matrix, *
    from grouped
),

-- A size return's place among those that were due by its line's age: 0 if the soonest, and 1 if the
-- slowest. While delays are as they were, places are uniform.
paces as (
    select
        matrix,
        sum(lines) as timed,
        sum(lines * (came.arrived_share - came.day_share / 2) / due.arrived_share) / timed - 0.5
            as slowness,
        slowness * sqrt(12 * timed) as slowness_z
    from keyed
    join arrival_curves as due using (channel, outcome, age)
    join arrival_curves as came
        on came.channel = keyed.channel and came.outcome = keyed.outcome and came.age = delay
    where keyed.outcome <> 'excluded' and due.arrived_share > 0
    group by matrix
),

-- For each prediction and outcome: on time, and if returns came a day later than they used to.
returns as (
    select
        matrix,
        days_late,
        predicted,
        curves.outcome,
        curve_returns,
        sum(lines)::bigint as called,
        sum(if(keyed.outcome = curves.outcome, lines, 0))::bigint as seen,
        sum(lines * arrived_share) / called as arrived,
        coalesce(rate(seen, arrived), seen) as eventual
    from (select *, unnest([0, 1]) as days_late from keyed) as keyed
    join arrival_curves as curves
        on curves.channel = keyed.channel and curves.age = greatest(keyed.age - days_late, 0)
    group by matrix, days_late, predicted, curves.outcome, curve_returns
),

cells as (
    select matrix, days_late, outcome as actual, predicted, eventual as lines, seen
    from returns
    where outcome <> 'excluded'
    union all
    select matrix, days_late, 'fit', predicted, greatest(called - sum(eventual), 0), called - sum(seen)
    from returns
    group by matrix, days_late, predicted, called
),

figures as (
    select
        matrix,
        days_late,
        sum(lines) as labelled,
        sum(if(actual = 'too_small', lines, 0)) as too_small,
        sum(if(actual = 'fit', lines, 0)) as fit,
        sum(if(actual = 'too_large', lines, 0)) as too_large,
        rate(sum(lines * cost_of($costs, actual, predicted)), labelled) as cost_per_line,
        rate(sum(seen * cost_of($costs, actual, predicted)), sum(seen)) as naive_cost_per_line,
        sum(if(actual = 'too_small' and predicted = actual, lines, 0)) as too_small_hits,
        sum(if(actual = 'fit' and predicted = actual, lines, 0)) as fit_hits,
        sum(if(actual = 'too_large' and predicted = actual, lines, 0)) as too_large_hits
    from cells
    group by matrix, days_late
),

-- One more return turns a fit into a misfit, or takes it out of the mean.
slopes as (
    select
        *,
        rate(
            coalesce(cost_of($costs, outcome, predicted), cost_per_line)
            - cost_of($costs, 'fit', predicted),
            labelled
        ) as slope,
        greatest(rate(1 - arrived, arrived), 0) as awaited
    from returns
    join figures using (matrix, days_late)
    where days_late = 0
),

by_outcome as (
    select
        matrix,
        sum(called) as called,
        sum(seen) as seen,
        sum(eventual) as eventual,
        max(slope ^ 2) as of_one_return,
        sum(slope ^ 2 * eventual * awaited) as of_arrivals,
        sum(slope * eventual * sqrt(awaited)) ^ 2 / (curve_returns + 1) as of_curve
    from slopes
    group by matrix, outcome, curve_returns
),

-- However few are awaited, one more return may come.
variances as (
    select
        matrix,
        max(called)::bigint as open_lines,
        sum(seen)::bigint as returns_seen,
        rate(sum(seen), sum(eventual)) as seen_share,
        sum(of_arrivals + of_curve) + max(of_one_return) as variance
    from by_outcome
    group by matrix
),

-- Delays drift, and differ by prediction. In a large shop that outweighs chance.
reaches as (
    select
        on_time.*,
        variances.* exclude (matrix),
        sqrt(z95() ^ 2 * variance + (late.cost_per_line - on_time.cost_per_line) ^ 2) as reach
    from figures as on_time
    join figures as late using (matrix)
    join variances using (matrix)
    where on_time.days_late = 0 and late.days_late = 1
)

select
    unnest(matrix),
    true as is_provisional,
    open_lines,
    returns_seen,
    seen_share,
    cost_per_line,
    greatest(cost_per_line - reach, 0) as cost_per_line_low,
    cost_per_line + reach as cost_per_line_high,
    baseline_cost($costs, too_small, fit, too_large) as baseline_cost_per_line,
    naive_cost_per_line,
    rate(too_small_hits, too_small) as recall_too_small,
    rate(fit_hits, fit) as recall_fit,
    rate(too_large_hits, too_large) as recall_too_large,
    -- Beyond chance, and by enough to matter: that takes more, the more returns are in.
    coalesce(abs(slowness_z) > 3 and abs(slowness) * (1 - seen_share) > 0.02, false) as delays_moved
from reaches
left join paces using (matrix)
order by matrix
