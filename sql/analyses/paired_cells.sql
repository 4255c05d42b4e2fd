-- One row per segment, label and pair of answers, on the lines that both models scored. The overall
-- segment is also split into buckets of products and of customers, which show how much luck their
-- lines share. An unexplained return has no label.
with judged as (
    select
        *,
        -- Without a product, a line shares its luck only with its customer's others.
        (coalesce(product_key, sku_key, customer_key // 64) % 64)::utinyint
            as product_bucket,
        (customer_key % 64)::utinyint as customer_bucket,
        actual <> 'fit' and recommended_steps_a is not null and recommended_steps_b is not null
            as is_sized,
        case when is_sized then recommended_steps_a = right_size_steps end as is_right_size_a,
        case when is_sized then recommended_steps_b = right_size_steps end as is_right_size_b
    from paired_lines
    where (actual is not null or is_unexplained)
        -- In a month with a holdout, no figure rests on the other lines.
        and (is_fair or not has_holdout)
)

select
    month,
    is_recent,
    {{ segment_columns }},
    product_bucket,
    customer_bucket,
    is_fair,
    has_holdout,
    actual,
    predicted_a,
    predicted_b,
    is_right_size_a,
    is_right_size_b,
    count(*) as lines
from judged
group by
    month, is_recent, is_fair, has_holdout,
    actual, predicted_a, predicted_b, is_right_size_a, is_right_size_b,
    grouping sets ((product_bucket), (customer_bucket), {{ dimensions }})
