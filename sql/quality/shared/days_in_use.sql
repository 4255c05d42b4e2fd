-- The rows of prediction_coverage from each model's first prediction to its last; or all of a
-- model's rows, if no line has one. The built-in model is left out: it scores what it can.
with days as (
    select *, if(counted_lines + unlabelled_lines + late_lines > 0, order_date, null) as scored_on
    from prediction_coverage
    where model <> 'product_history'
)

select * exclude (scored_on)
from days
window by_model as (partition by model)
qualify coalesce(order_date between min(scored_on) over by_model and max(scored_on) over by_model, true)
