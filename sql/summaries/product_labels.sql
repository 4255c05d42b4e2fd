-- One row per product, label and month in which lines gained or lost that label. Summed up to a
-- month, they are the labels as they were known then, whatever has happened since.
with changes as (
    select product_id, category, label::text as label, known_on as changed_on, 1 as lines
    from labelled_lines
    where status = 'labelled'

    union all

    -- A line that came back late had passed for a fit until then.
    select product_id, category, 'fit', unnest([closes_on, returned_on]), unnest([1, -1])
    from labelled_lines
    where returned_on > closes_on and is_closed
)

select
    date_trunc('month', changed_on)::date as known_in,
    product_id,
    coalesce(category, '(unknown)') as category,
    label,
    sum(lines)::bigint as net_lines
from changes
where product_id is not null
group by all
having net_lines <> 0
