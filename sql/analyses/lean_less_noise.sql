-- One row per matrix, in order.
-- Takes what label noise adds to the miss gap off the lean's interval, and widens the interval by
-- the uncertainty of that amount.
select
    miss_gap - bias - sqrt((miss_gap - raw_low) ^ 2 + lean_z ^ 2 * variance) as lean_low,
    miss_gap - bias + sqrt((raw_high - miss_gap) ^ 2 + lean_z ^ 2 * variance) as lean_high,
    lean_of(lean_low, lean_high) as lean
from gaps
order by matrix
