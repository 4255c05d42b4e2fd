-- One row per matrix and cell that has lines.
select
    model,
    grain,
    period_start,
    is_partial,
    dimension,
    segment,
    subsegment,
    actual,
    predicted,
    sum(lines)::double as lines
from in_periods('cells', 'periods', $max_segments)
group by all
