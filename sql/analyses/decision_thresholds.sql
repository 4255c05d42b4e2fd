-- One row per model whose months split into earlier and later ones with $fewest lines each.
-- The cheapest thresholds on the earlier months are scored on the later, beside its own answers.
with months as (
    select
        model,
        order_month,
        sum(too_small + fit + too_large) as lines,
        sum(lines) over (partition by model order by order_month desc) as later,
        least(later, sum(lines) over (partition by model) - later) as smaller_half
    from threshold_grid
    group by model, order_month
),

splits as (
    select model, order_month as scored_from
    from months
    where smaller_half >= $fewest
    qualify row_number() over (partition by model order by smaller_half desc, order_month) = 1
),

halves as (
    select
        model,
        order_month >= scored_from as is_later,
        small_step,
        large_step,
        predicted,
        sum(too_small)::bigint as too_small,
        sum(fit)::bigint as fit,
        sum(too_large)::bigint as too_large
    from threshold_grid
    join splits using (model)
    group by all
),

cells as (
    select * from halves unpivot (lines for actual in (too_small, fit, too_large)) where lines > 0
),

-- What each warning would add to the cost of calling a step's lines fit.
warnings as (
    select
        model,
        small_step,
        large_step,
        sum(lines * (cost_of($costs, actual, 'too_small') - cost_of($costs, actual, 'fit'))) as if_small,
        sum(lines * (cost_of($costs, actual, 'too_large') - cost_of($costs, actual, 'fit'))) as if_large
    from cells
    where not is_later
    group by all
),

-- Step 101 is "never".
along_large as (
    select
        model,
        small_step,
        large_step,
        coalesce(sum(if_small) over (partition by model, small_step), 0) as if_small,
        coalesce(sum(if_large) over (partition by model, small_step order by large_step desc), 0)
            as if_large
    from splits
    cross join range(102) as small (small_step)
    cross join range(102) as large (large_step)
    left join warnings using (model, small_step, large_step)
),

-- Lines from the small step up are called too small, and those below it from the large step up
-- too large.
rules as (
    select
        model,
        small_step,
        large_step,
        sum(if_small - if_large) over (partition by model, large_step order by small_step desc)
        + sum(if_large) over (partition by model, large_step) as extra_cost
    from along_large
),

-- Of equally cheap rules, the one with the fewest warnings.
cheapest as (
    select
        model,
        arg_min(small_step, (round(extra_cost, 4), -small_step, -large_step)) as from_small,
        arg_min(large_step, (round(extra_cost, 4), -small_step, -large_step)) as from_large
    from rules
    group by model
),

answered as (
    select
        *,
        case
            when small_step >= from_small then 'too_small'
            when large_step >= from_large then 'too_large'
            else 'fit'
        end as answer,
        cost_of($costs, actual, predicted) as current_cost,
        cost_of($costs, actual, answer) as threshold_cost
    from cells
    join cheapest using (model)
    where is_later
),

scores as (
    select
        model,
        from_small / 100 as too_small_threshold,
        from_large / 100 as too_large_threshold,
        sum(lines)::bigint as scored_lines,
        sum(lines * current_cost) / scored_lines as current_cost_per_line,
        sum(lines * threshold_cost) / scored_lines as threshold_cost_per_line,
        sum(lines * (current_cost - threshold_cost) ^ 2) / scored_lines as mean_square,
        sum(if(actual = 'too_small', lines, 0))::bigint as too_small,
        sum(if(actual = 'fit', lines, 0))::bigint as fit,
        sum(if(actual = 'too_large', lines, 0))::bigint as too_large
    from answered
    group by model, from_small, from_large
),

savings as (
    select
        *,
        current_cost_per_line - threshold_cost_per_line as saving,
        z95() * sqrt(greatest(mean_square - saving ^ 2, 0) / scored_lines) as reach
    from scores
)

select
    * exclude (mean_square, too_small, fit, too_large, reach),
    baseline_cost($costs, too_small, fit, too_large) as baseline_cost_per_line,
    saving - reach as saving_low,
    saving + reach as saving_high
from savings
join splits using (model)
