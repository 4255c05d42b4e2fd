-- One row per cell of each matrix that has lines, with the interval of its share of its row.
select
    *,
    sum(lines) over (partition by model, grain, actual) as support,
    wilson(lines, support, -z95()) as row_share_low,
    wilson(lines, support, z95()) as row_share_high
from cells
qualify sum(lines) over (partition by model, grain) > 0
order by model, grain, actual_order, predicted_order
