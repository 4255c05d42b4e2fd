-- One row per model. AUC is the chance that a line of the class outscores another line, and ties
-- count half.
with ranked as (
    select
        *,
        lines - own_lines as others,
        sum(others) over (partition by model, class order by thousandths) - others / 2 as beaten
    from probability_scores
),

by_class as (
    select model, class, rate(sum(own_lines * beaten), sum(own_lines) * sum(others)) as auc
    from ranked
    group by all
),

errors as (
    select
        model,
        sum(lines) filter (class = 'fit')::bigint as lines,
        rate(sum(lines * abs(mean_probability - observed_share)), sum(lines)) as calibration_error
    from calibration
    group by all
)

select
    errors.*,
    min(auc) filter (class = 'too_small') as auc_too_small,
    min(auc) filter (class = 'fit') as auc_fit,
    min(auc) filter (class = 'too_large') as auc_too_large
from errors
join by_class using (model)
group by all
order by model
