-- One row per experiment, arm and segment. Differences are the arm minus the control. An arm's
-- lines are divided by its design effect, which is measured on all its segments together.
with effective as (
    select
        *,
        rate(returns, lines) as return_rate,
        rate(size_returns, lines) as size_return_rate,
        lines / return_design_effect as trials,
        lines / size_design_effect as size_trials
    from sums
    join designs using (experiment, arm)
    where week is null and customer_bucket is null
),

compared as (
    select
        own.*,
        control.lines as control_lines,
        own.return_rate - control.return_rate as return_difference,
        own.size_return_rate - control.size_return_rate as size_return_difference,
        -- Yates's correction. Without it a small holdout shows a false effect too often.
        0.5 / own.lines + 0.5 / control.lines as half_line,
        [
            sign(z) * half_line + newcombe(
                own.return_rate * own.trials, own.trials,
                control.return_rate * control.trials, control.trials, z
            ) for z in [-own.z, own.z]
        ] as return_ends,
        [
            sign(z) * half_line + newcombe(
                own.size_return_rate * own.size_trials, own.size_trials,
                control.size_return_rate * control.size_trials, control.size_trials, z
            ) for z in [-own.z, own.z, -own.verdict_z, own.verdict_z]
        ] as size_ends
    from effective as own
    left join effective as control
        on control.is_control and not own.is_control and own.unbalanced_by is null
        and (control.experiment, control.dimension, control.segment, control.subsegment)
            = (own.experiment, own.dimension, own.segment, own.subsegment)
)

select
    * exclude (return_ends, size_ends),
    return_ends[1] as return_difference_low,
    return_ends[2] as return_difference_high,
    size_ends[1] as size_return_difference_low,
    size_ends[2] as size_return_difference_high,
    0 - lines * size_return_difference as returns_avoided,
    0 - lines * size_return_difference_high as returns_avoided_low,
    0 - lines * size_return_difference_low as returns_avoided_high,
    returns_avoided * $return_cost::double as saving,
    if(saving is null, null, $currency::text) as currency,
    case
        when dimension <> 'all' or control_lines is null then null
        when size_ends[4] < 0 then 'fewer_size_returns'
        when size_ends[3] > 0 then 'more_size_returns'
        else 'unclear'
    end as verdict
from compared
order by experiment, dimension, segment, subsegment, arm
