-- One row, if there is a predictions source and there are labels enough to expect a prediction.
-- The built-in model does not stand in for the shop's own.
with predictions as (
    select
        coalesce(sum(counted_lines), 0)::bigint as counted_lines,
        coalesce(sum(training_lines), 0)::bigint as training,
        coalesce(sum(late_lines), 0)::bigint as late,
        coalesce(sum(unlabelled_lines), 0)::bigint as unlabelled
    from prediction_coverage
    where model <> 'product_history'
)

select '(all)' as subject, labelled_lines, predictions.*
from line_totals, predictions
where labelled_lines > 0 and (pending_lines = 0 or labelled_lines >= 20)
    and exists (from read_rows where kind = 'predictions')
