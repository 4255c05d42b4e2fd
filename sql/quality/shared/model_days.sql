-- The rows of prediction_coverage, each placed against its model's first and last predictions. A
-- model that has scored no line is in use throughout. The built-in model scores only what it can,
-- and is left out.
with days as (
    select *, if(counted_lines + unlabelled_lines + late_lines > 0, order_date, null) as scored_on
    from prediction_coverage
    where model <> 'product_history'
)

select
    * exclude (scored_on),
    coalesce(order_date >= min(scored_on) over by_model, true) as has_begun,
    has_begun and coalesce(order_date <= max(scored_on) over by_model, true) as is_in_use,
    max(scored_on) over () as last_scored_by_any
from days
window by_model as (partition by model)
