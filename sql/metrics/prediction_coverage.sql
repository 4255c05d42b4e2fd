-- One row per order day and model, also for the months in which a model predicted nothing.
with days as (
    select
        month,
        order_date,
        sum(lines) as day_lines,
        sum(if(status = 'labelled', lines, 0)) as day_labelled
    from line_days
    group by all
),

joined as (
    select
        *,
        coalesce(order_date <= trained_through, false) as in_training,
        scored_months.model is not null as has_predictions
    from days
    cross join models
    left join scored_months using (month, model)
),

known as (
    select
        order_date,
        model,
        in_training,
        sum(day_lines) as order_lines,
        sum(day_labelled) as labelled_lines,
        sum(if(has_predictions, 0, day_lines)) as lines_without_predictions
    from joined
    group by all
)

select
    order_date,
    model,
    order_lines,
    if(in_training, 0, labelled_lines) as labelled_lines,
    coalesce(counted_lines, 0) as counted_lines,
    coalesce(unlabelled_lines, 0) as unlabelled_lines,
    if(in_training, order_lines, 0) as training_lines,
    if(in_training, 0, coalesce(late_lines, 0)) as late_lines,
    if(in_training, 0, coalesce(unscored_lines, 0) + lines_without_predictions) as unscored_lines
from known
left join prediction_days using (order_date, model)
order by all
