-- One row per segment, on the labelled lines for which the model recommended a size. `steps` is
-- how many sizes above the right one it was, and is null where the right size is not known.
with recommended as (
    select *, actual <> 'fit' as is_misfit, recommended_steps::int - right_size_steps as steps
    from scored_lines
    where actual is not null and recommended_steps is not null
)

select
    month,
    is_recent,
    {{ segment_columns }},
    is_fair,
    is_misfit,
    count(*) as labelled_lines,
    count(steps) as sized_lines,
    count_if(steps = 0) as exact_lines,
    count_if(abs(steps) <= 1) as within_one_lines,
    count_if(right_size_steps = 0) as shopper_exact_lines,
    count_if(abs(right_size_steps) <= 1) as shopper_within_one_lines,
    count_if(coalesce(is_range_gap, false) and predicted <> actual) as range_gap_lines,
    sum(steps) as steps,
    sum(steps * steps) as squared_steps
from recommended
group by month, is_recent, is_fair, is_misfit, grouping sets ({{ dimensions }})
