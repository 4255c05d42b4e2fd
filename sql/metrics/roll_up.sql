-- One row per matrix and cell that has lines. Each stored count goes into every period that holds
-- its day. The overall segment may have more grains than the others, and a dimension with too many
-- segments has no dated periods.
with sizes as (
    select dimension, count(distinct (segment, subsegment)) > $max_segments as is_too_fine
    from cells
    group by all
)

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
from cells
join sizes using (dimension)
join periods
    on periods.day = cells.day and periods.is_overall = (dimension = 'all')
where if(grain = 'recent', is_recent, grain = 'all' or not is_too_fine)
group by all
