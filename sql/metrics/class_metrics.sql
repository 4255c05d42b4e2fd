-- One row per matrix and class, absent classes too.
-- Precision needs every row of the matrix, so it is NULL where the fit row cannot be seen.
select
    matrix,
    class_order,
    support,
    predicted_lines,
    hits,
    rate(hits, support) as recall,
    wilson(hits, support, -z95()) as recall_low,
    wilson(hits, support, z95()) as recall_high,
    if(misfit_only, null, rate(hits, predicted_lines)) as "precision",
    if(misfit_only, null, wilson(hits, predicted_lines, -z95())) as precision_low,
    if(misfit_only, null, wilson(hits, predicted_lines, z95())) as precision_high,
    if(misfit_only, null, rate(2 * hits, support + predicted_lines)) as f1
from totals
