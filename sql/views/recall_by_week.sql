-- One row per model, class and order week. Rates only.
select
    model,
    class,
    model || ': ' || class as series,
    period_start as order_week,
    is_partial as is_open,
    recall,
    recall_low,
    recall_high,
    model in (select model from holdout_metrics where grain = 'all') as is_distorted
from class_metrics
join segment_metrics using (model, grain, period_start, dimension, segment, subsegment)
where grain = 'week' and dimension = 'all'
