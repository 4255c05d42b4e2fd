-- One row per arm: how many times the variance of its rates exceeds that of independent lines.
with buckets as (
    select {experiment: experiment, arm: arm, outcome: outcome} as subject, 'customer' as clustering,
        lines, total, total as squares
    from (unpivot sums on returns, size_returns into name outcome value total)
    where customer_bucket is not null
)

select
    subject.experiment,
    subject.arm,
    max(design_effect) filter (subject.outcome = 'returns') as return_design_effect,
    max(design_effect) filter (subject.outcome = 'size_returns') as size_design_effect,
    min(freedom) as freedom
from design_effects(buckets)
group by all
