-- One row per order line on which the model has a whole-garment prediction that counts, whatever
-- the line's status. `predictions` has that model's rows.
-- The label is the matrix's row: `actual`.
create or replace view scored_lines as
select *, label as actual, 1 as weight
from labelled_lines
join predictions using (line_key)
where standing = 'counts' and predicted_area is null
