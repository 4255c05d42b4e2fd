-- One row per matrix and cell, zeros too. Rows are actual and columns are predicted.
with every_cell as (
    select
        class_metrics.matrix,
        class_metrics.class_order as actual_order,
        classes.class_order as predicted_order,
        class_metrics.support
    from class_metrics
    cross join classes
)

select
    matrix,
    actual_order,
    predicted_order,
    coalesce(counts.lines, 0) as lines,
    rate(coalesce(counts.lines, 0), support) as row_share
from every_cell
left join counts using (matrix, actual_order, predicted_order)
order by matrix, actual_order, predicted_order
