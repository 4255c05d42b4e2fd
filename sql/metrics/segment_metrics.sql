-- One row per matrix.
-- $too_small, $fit and $too_large are those classes' positions. For other classes they are NULL
-- and `costs` is empty, which leaves the figures about fit NULL.
with by_class as (
    select
        matrix,
        sum(support) as lines,
        sum(hits) as hits,
        max(support) as commonest,
        avg(recall) as mean_recall,
        sum(support * predicted_lines) as chance_hits,
        sum(support * support) as actual_squares,
        sum(predicted_lines * predicted_lines) as predicted_squares,
        count(recall) > 1 and max(predicted_lines) < sum(predicted_lines) as both_vary,
        sum(support) filter (class_order = $too_small) as small,
        sum(support) filter (class_order = $fit) as fits,
        sum(support) filter (class_order = $too_large) as large,
        small + large as misfits,
        min(support) filter (class_order is distinct from $fit) as thinnest
    from class_metrics
    group by matrix
),

-- The lean's interval is widened for the number of segments.
gaps as (
    select
        matrix,
        large.recall - small.recall as miss_gap,
        newcombe(large.hits, large.support, small.hits, small.support, -z95()) as miss_gap_low,
        newcombe(large.hits, large.support, small.hits, small.support, z95()) as miss_gap_high,
        newcombe(large.hits, large.support, small.hits, small.support, -lean_z) as lean_low,
        newcombe(large.hits, large.support, small.hits, small.support, lean_z) as lean_high
    from class_metrics as small
    join class_metrics as large using (matrix)
    join matrices using (matrix)
    where small.class_order = $too_small and large.class_order = $too_large
),

errors as (
    select
        matrix,
        sum(if(actual_order = $fit, lines * cost, 0)) as fit_cost,
        sum(if(actual_order = $fit, 0, lines * cost)) as misfit_cost,
        sum(if($fit not in (actual_order, predicted_order) and actual_order <> predicted_order, lines, 0)) as swaps
    from counts
    join costs using (actual_order, predicted_order)
    group by matrix
),

-- Every keep is counted but only explained returns are. Scaling the misfit rows shares the
-- unexplained ones out in the proportions of the explained.
scaled as (
    select
        *,
        if(unexplained_lines = 0, 1, rate(misfits + unexplained_lines, misfits)) as misfit_scale
    from matrices
    join by_class using (matrix)
),

figures as (
    select
        matrix,
        lines,
        unexplained_lines,
        -- Without a fit row there is no whole to take a share of.
        if(misfit_only, null, nullif(lines, 0)) as whole,
        hits / whole as accuracy,
        commonest / whole as baseline_accuracy,
        if(misfit_only, null, mean_recall) as balanced_accuracy,
        if(
            both_vary,
            (hits * whole - chance_hits)
            / sqrt((lines * lines - actual_squares) * (lines * lines - predicted_squares)),
            null
        ) as mcc,
        (fit_cost + misfit_cost) / whole as cost_per_line,
        (fit_cost + misfit_cost * misfit_scale) / (whole + unexplained_lines)
            as adjusted_cost_per_line,
        if(misfit_only, null, baseline_cost($cost_matrix, small, fits, large))
            as baseline_cost_per_line,
        if(
            whole is null,
            null,
            baseline_cost($cost_matrix, small * misfit_scale, fits, large * misfit_scale)
        ) as adjusted_baseline_cost_per_line,
        miss_gap,
        miss_gap_low,
        miss_gap_high,
        lean_z,
        lean_low,
        lean_high,
        lean_of(lean_low, lean_high) as lean,
        rate(swaps, misfits) as swap_share,
        thinnest < 30 as is_sparse
    from scaled
    left join gaps using (matrix)
    left join errors using (matrix)
)

select * exclude (whole) from figures order by matrix
