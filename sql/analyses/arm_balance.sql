-- One row per arm and split, by week or by a dimension: how far its mix of lines is from the
-- control's.
with splits as (
    select
        experiment,
        arm,
        is_control,
        if(week is null, dimension, 'order date') as split,
        coalesce(week::text, segment || chr(0) || subsegment) as value,
        lines
    from sums
    where week is not null or dimension <> 'all'
),

-- A customer's lines go into one arm together, so chance moves the mix more than for single lines.
arms as (
    select
        experiment,
        arm,
        is_control,
        sum(lines) as arm_lines,
        greatest(1, sum(lines * lines) / arm_lines - arm_lines / 256) / arm_lines as variance
    from sums
    where customer_bucket is not null
    group by all
),

mixes as (
    select
        own.experiment,
        own.arm,
        split,
        own.variance + control.variance as variance,
        sum(lines * (not splits.is_control)::int) / own.arm_lines as own_share,
        sum(lines * splits.is_control::int) / control.arm_lines as control_share,
        sum(lines) / (own.arm_lines + control.arm_lines) as usual_share
    from arms as own
    join arms as control on control.experiment = own.experiment and control.is_control
    join splits on splits.experiment = own.experiment and splits.arm in (own.arm, control.arm)
    where not own.is_control
    group by
        own.experiment, own.arm, split, value,
        own.arm_lines, control.arm_lines, own.variance, control.variance
    -- The chi-squared test needs five lines expected in each arm.
    having usual_share * least(own.arm_lines, control.arm_lines) >= 5
)

select
    experiment,
    arm,
    split,
    count(*) as freedom,
    sum((own_share - control_share) ^ 2 / usual_share) / variance as chi_squared,
    (chi_squared - freedom) * variance as distance
from mixes
group by experiment, arm, split, variance
