-- One row per scope and statistic: a mean over lines, with its standard error. A scope is one
-- segment of a comparison, and a comparison is one pair of models in one period. Each line's value
-- depends only on its cell, so the cells are enough.
with priced as (
    select
        *,
        coalesce(actual <> 'fit', false) as is_misfit,
        is_right_size_a is not null as is_sized,
        cost_of($costs, actual, predicted_a) as cost_a,
        cost_of($costs, actual, predicted_b) as cost_b,
        cost_a - cost_b as cost_gap,
        -- The wrong size in the right direction would have come back too, so it costs a miss.
        cost_of($costs, actual, 'fit') * (
            (predicted_a = actual and not is_right_size_a)::int
            - (predicted_b = actual and not is_right_size_b)::int
        ) as wrong_size_gap,
        (predicted_a = actual)::int - (predicted_b = actual)::int as hit_gap
    from cells
),

-- The misfits whose right size is known speak for all misfits.
sized as (
    select
        *,
        sum(lines * is_misfit::int) over scope as misfits,
        sum(lines * (actual is null or is_misfit)::int) over scope as returns,
        sum(lines * is_sized::int) over scope as sized_misfits,
        sum(lines * is_sized::int * wrong_size_gap) over scope as wrong_size_gaps,
        sum(lines * is_misfit::int * cost_gap) over scope as cost_gaps,
        case when sized_misfits >= $fewest_sized then cost_gap + if(
            is_misfit,
            shared_out(is_sized, wrong_size_gap, wrong_size_gaps, sized_misfits, misfits),
            0
        ) end as size_cost_gap
    from priced
    window scope as (partition by scope)
),

-- In the adjusted costs, the explained returns speak for the unexplained ones.
valued as (
    select
        comparison,
        scope,
        clustering,
        bucket,
        lines,
        cost_a,
        cost_b,
        is_right_size_a::int as right_size_share_a,
        is_right_size_b::int as right_size_share_b,
        cost_gap as cost_difference,
        size_cost_gap as size_cost_difference,
        case
            when actual = 'fit' and (misfits > 0 or returns = 0) then cost_gap
            else shared_out(is_misfit, cost_gap, cost_gaps, misfits, returns)
        end as adjusted_cost_difference,
        case
            when sized_misfits < $fewest_sized then null
            when actual = 'fit' then cost_gap
            else shared_out(
                is_misfit, size_cost_gap, cost_gaps + wrong_size_gaps * misfits / sized_misfits,
                misfits, returns
            )
        end as adjusted_size_cost_difference,
        case when actual = 'too_small' then hit_gap end as too_small_recall_difference,
        case when actual = 'fit' then hit_gap end as fit_recall_difference,
        case when actual = 'too_large' then hit_gap end as too_large_recall_difference
    from sized
),

sums as (
    select
        comparison,
        scope,
        clustering,
        bucket,
        statistic,
        sum(lines)::double as lines,
        -- Decimals add up alike in any order, so that another pair's rows move no digit here.
        sum((lines * value)::decimal(38, 12))::double as total,
        sum((lines * value * value)::decimal(38, 12))::double as squares
    from (
        unpivot valued on columns(* exclude (comparison, scope, clustering, bucket, lines))::double
        into name statistic value value
    )
    group by all
),

-- The luck that lines share is measured on all segments together.
buckets as (
    select {comparison: comparison, statistic: statistic} as subject, clustering, lines, total, squares
    from sums
    where clustering is not null
)

-- The interval adds one line that favours each model by the largest possible amount, as Bonett
-- and Price do. Without them, ten lines that happen to agree would have no variance.
select
    scope,
    statistic,
    lines,
    total / lines as estimate,
    total / (lines + 2) as centre,
    squares - (lines + 2) * centre * centre
        + 2 * if(statistic like '%recall%', 1, list_max(flatten($costs))::double) ^ 2 as spread,
    sqrt(greatest(0, spread) * coalesce(design_effect, 1)) / (lines + 2) as error,
    coalesce(freedom, 1e9) as freedom
from sums
left join design_effects(buckets) on subject = {comparison: comparison, statistic: statistic}
where clustering is null
