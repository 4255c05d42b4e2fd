-- One row per matrix and class. Stated noise gives several estimates of each: the figure is the
-- first, at the middle of the stated ranges, and the interval is the widest of them all.
-- A rate's `trials` are the independent lines that would make it as certain as it is.
with bounded as (
    select
        matrix,
        class_order,
        min(recall) filter (estimate = 0) as recall,
        min(wilson(recall * recall_trials, recall_trials, -z95())) as recall_low,
        max(wilson(recall * recall_trials, recall_trials, z95())) as recall_high,
        min("precision") filter (estimate = 0) as "precision",
        min(wilson("precision" * precision_trials, precision_trials, -z95())) as precision_low,
        max(wilson("precision" * precision_trials, precision_trials, z95())) as precision_high
    from estimates
    group by all
)

select matrices.*, bounded.* exclude (matrix), class, class_metrics.recall as raw_recall
from matrices
join bounded using (matrix)
join class_metrics using (model, grain, dimension, segment, subsegment, class_order)
order by matrix, class_order
