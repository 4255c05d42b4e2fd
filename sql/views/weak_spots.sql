-- One row per model, segment and class in which the model itself is weak, over all time.
select
    model,
    dimension || ' = ' || segment || case subsegment when '(all)' then '' else ', ' || subsegment end
        as segment_name,
    class,
    recall,
    rest_recall,
    excess_cost,
    model in (select model from holdout_metrics where grain = 'all') as is_distorted
from weak_segments
where grain = 'all' and cause = 'model'
