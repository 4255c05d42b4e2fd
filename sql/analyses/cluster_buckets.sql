-- One row per class and fine bucket of products, and likewise of customers. They show how alike the
-- lines of one product, and of one customer, are.
with bucketed as (
    select
        *,
        (product_key % 1024)::usmallint as product_bucket,
        (customer_key % 1024)::usmallint as customer_bucket
    from scored_lines
    where actual is not null
)

select
    month,
    is_recent,
    actual,
    product_bucket,
    customer_bucket,
    sum(weight)::double as lines,
    sum(if(actual = predicted, weight, 0))::double as hits
from bucketed
group by month, is_recent, actual, grouping sets (product_bucket, customer_bucket)
