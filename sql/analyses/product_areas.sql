-- One row per product, direction and the body area that its returns name.
select month, product_id, early_label as class, body_area, count(*) as lines
from labelled_lines
where early_label <> 'fit' and body_area not in ('several', '(rare)') and product_id is not null
group by all
