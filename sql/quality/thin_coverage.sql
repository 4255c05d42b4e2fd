-- One row per model: the labelled lines it did not score, from its first prediction to its last.
with models as (
    select
        model,
        sum(labelled_lines - counted_lines)::bigint as unscored,
        sum(labelled_lines)::bigint as labelled,
        sum(late_lines)::bigint as late
    from model_days
    where is_in_use
    group by model
)

select
    model as subject, unscored, labelled, late,
    rate(unscored, labelled) as unscored_share,
    wilson(greatest(unscored, 0), labelled, -z) as unscored_share_low
from models, run
