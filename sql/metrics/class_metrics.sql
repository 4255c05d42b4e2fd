-- One row per matrix and class, absent classes too.
-- Precision needs every row of the matrix, so it is NULL where the fit row cannot be seen.
with actual_totals as (
    select
        matrix,
        actual_order as class_order,
        sum(lines) as support,
        sum(if(actual_order = predicted_order, lines, 0)) as hits
    from counts
    group by all
),

predicted_totals as (
    select matrix, predicted_order as class_order, sum(lines) as predicted_lines
    from counts
    group by all
),

totals as (
    select
        matrix,
        class_order,
        misfit_only,
        coalesce(support, 0) as support,
        coalesce(predicted_lines, 0) as predicted_lines,
        coalesce(hits, 0) as hits
    from matrices
    cross join classes
    left join actual_totals using (matrix, class_order)
    left join predicted_totals using (matrix, class_order)
)

select
    matrix,
    class_order,
    support,
    predicted_lines,
    hits,
    rate(hits, support) as recall,
    wilson(hits, support, -z95()) as recall_low,
    wilson(hits, support, z95()) as recall_high,
    if(misfit_only, null, rate(hits, predicted_lines)) as "precision",
    if(misfit_only, null, wilson(hits, predicted_lines, -z95())) as precision_low,
    if(misfit_only, null, wilson(hits, predicted_lines, z95())) as precision_high,
    if(misfit_only, null, rate(2 * hits, support + predicted_lines)) as f1
from totals
order by matrix, class_order
