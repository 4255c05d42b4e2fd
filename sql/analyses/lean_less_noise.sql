-- One row per matrix, in order.
-- Takes what label noise adds to the model's miss gap off the lean's interval, and widens the
-- interval by the uncertainty of that amount.
with noisy as (
    select gaps.*, coalesce(bias, 0) as bias, coalesce(variance, 0) as variance
    from gaps
    left join gap_bias using (model)
)

select
    miss_gap - bias - sqrt((miss_gap - raw_low) ^ 2 + lean_z ^ 2 * variance) as lean_low,
    miss_gap - bias + sqrt((raw_high - miss_gap) ^ 2 + lean_z ^ 2 * variance) as lean_high,
    lean_of(lean_low, lean_high) as lean
from noisy
order by matrix
