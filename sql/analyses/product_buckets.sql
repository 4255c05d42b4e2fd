-- One row per class and fine bucket of products, for the correlation within a product.
select
    month,
    is_recent,
    actual,
    (product_key % 4096)::usmallint as bucket,
    sum(weight)::double as lines,
    sum(if(actual = predicted, weight, 0))::double as hits
from scored_lines
where actual is not null and product_key is not null
group by all
