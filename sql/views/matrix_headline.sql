-- One row per model and cell, over all time: the matrix that the report leads with.
-- Where advice was shown it is of the holdout, if there is one.
with cells as (
    select model, actual, actual_order, predicted, predicted_order, lines, row_share, 'holdout' as basis
    from holdout_cells
    where grain = 'all'
    union all
    select
        model, actual, actual_order, predicted, predicted_order, own.lines, row_share,
        case when held.lines is null then 'all_lines' end
    from confusion_cells as own
    left join holdout_metrics as held using (model, grain)
    where grain = 'all' and own.dimension = 'all' and coalesce(held.lines, 0) = 0
)

select
    model,
    (actual_order + 1) || ' ' || actual as actual_axis,
    model || ': ' || (predicted_order + 1) || ' ' || predicted as predicted_axis,
    lines as predictions,
    row_share,
    basis
from cells
