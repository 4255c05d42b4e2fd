-- One row per arm and segment, on closed lines. The overall segment is also split by week, to see
-- whether the arms ran side by side, and into buckets of customers, whose returns go together.
with closed as (
    select
        *,
        date_trunc('week', order_date)::date as week,
        (customer_key % 256)::utinyint as customer_bucket
    from labelled_lines
    join arms using (line_key)
    where is_closed
)

select
    month,
    {{ segment_columns }},
    experiment,
    arm,
    is_control,
    week,
    customer_bucket,
    count(*) as lines,
    count_if(is_returned or is_unexplained) as returns,
    count_if(is_returned and coalesce(label <> 'fit', false)) as size_returns
from closed
group by
    month, experiment, arm, is_control,
    grouping sets ((week), (customer_bucket), {{ dimensions }})
