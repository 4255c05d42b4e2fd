-- One row per product with labels known before $month, and its cheapest answer. A product's rates
-- are shrunk towards its category's, and those towards the shop's. A row without a product answers
-- for the category's new products, and the one without a category for a new category.
with counts as (
    select
        category,
        product_id,
        sum(if(label = 'too_small', net_lines, 0)) as too_small,
        sum(if(label = 'too_large', net_lines, 0)) as too_large,
        sum(net_lines) as lines
    from product_labels
    where known_in < $month
    group by rollup (category, product_id)
),

shop as (
    select category, product_id, rate(too_small, lines) as small, rate(too_large, lines) as large
    from counts
    where category is null
),

categories as (
    select
        counts.category,
        counts.product_id,
        shrunk(too_small, lines, shop.small, $weight) as small,
        shrunk(too_large, lines, shop.large, $weight) as large
    from counts, shop
    where counts.category is not null and counts.product_id is null
),

products as (
    select
        category,
        counts.product_id,
        shrunk(too_small, lines, categories.small, $weight) as small,
        shrunk(too_large, lines, categories.large, $weight) as large
    from counts
    join categories using (category)
    where counts.product_id is not null
)

select
    category,
    product_id,
    -- A tie goes to fit, and then to too_small.
    arg_min(answer, (
        small * cost_of($costs, 'too_small', answer)
        + (1 - small - large) * cost_of($costs, 'fit', answer)
        + large * cost_of($costs, 'too_large', answer),
        preference
    )) as predicted
from (from shop union all from categories union all from products)
cross join (values ('fit', 1), ('too_small', 2), ('too_large', 3)) as answers (answer, preference)
group by all
