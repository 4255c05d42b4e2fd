-- One row per segment, class and bucket of products.
-- A test of recall needs the products' squared line counts, which do not add up across months.
-- Counts in a fixed number of buckets do, and their variance estimates that sum.
select
    month,
    is_recent,
    {{ segment_columns }},
    actual,
    (product_key % 32)::utinyint as bucket,
    sum(weight)::double as lines,
    sum(if(actual = predicted, weight, 0))::double as hits
from scored_lines
-- Where no further size exists, a model that names sizes had none to name.
where actual is not null and (is_range_gap and recommended_steps is not null) is not true
group by month, is_recent, actual, bucket, grouping sets ({{ dimensions }})
