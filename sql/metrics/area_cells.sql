-- One row per period, body area and cell, for the predictions that name an area. A kept line fits
-- there, a return that names the area has that area's direction, and other returns say nothing.
with area_lines as (
    select
        *,
        case
            when label = 'fit' then 'fit'
            when list_contains(too_small_areas, predicted_area) then 'too_small'
            when list_contains(too_large_areas, predicted_area) then 'too_large'
        end as actual
    from labelled_lines
    join predictions using (line_key)
    where standing = 'counts' and predicted_area is not null
)

select
    month,
    is_recent,
    period as day,
    'predicted_area' as dimension,
    predicted_area as segment,
    '(all)' as subsegment,
    actual,
    predicted,
    count(*) as lines
from area_lines
where actual is not null
group by all
