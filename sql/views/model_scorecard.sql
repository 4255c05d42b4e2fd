-- One row per model, over all time. Rates only, since the models scored the same lines.
-- Where advice was shown they are of the holdout, if there is one.
with bases as (
    select
        own.model,
        case when held.model is null then 'all_lines' when held.lines > 0 then 'holdout' end as basis
    from segment_metrics as own
    left join holdout_metrics as held on held.model = own.model and held.grain = own.grain
    where own.grain = 'all' and own.dimension = 'all'
),

classes as (
    select model, class, recall, false as is_holdout
    from class_metrics
    where grain = 'all' and dimension = 'all'
    union all
    select model, class, recall, true from holdout_class_metrics where grain = 'all'
),

recalls as (
    select
        model,
        is_holdout,
        max(recall) filter (where class = 'too_small') as recall_too_small,
        max(recall) filter (where class = 'fit') as recall_fit,
        max(recall) filter (where class = 'too_large') as recall_too_large
    from classes
    group by model, is_holdout
),

figures as (
    select
        model, false as is_holdout, accuracy, baseline_accuracy, cost_per_line,
        adjusted_cost_per_line, baseline_cost_per_line, lean, is_sparse
    from segment_metrics
    where grain = 'all' and dimension = 'all'
    union all
    select
        model, true, accuracy, baseline_accuracy, cost_per_line,
        adjusted_cost_per_line, baseline_cost_per_line, lean, is_sparse
    from holdout_metrics
    where grain = 'all'
)

select
    model,
    recall_too_small,
    recall_fit,
    recall_too_large,
    accuracy,
    baseline_accuracy,
    cost_per_line,
    adjusted_cost_per_line,
    baseline_cost_per_line,
    lean,
    is_sparse,
    basis
from figures
join recalls using (model, is_holdout)
join bases using (model)
where is_holdout = (coalesce(basis, '') = 'holdout')
