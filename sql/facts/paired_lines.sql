-- One row per order line on which both models have a whole-garment prediction that counts.
create or replace view paired_lines as
select
    labelled_lines.*,
    label as actual,
    a.predicted as predicted_a,
    b.predicted as predicted_b,
    a.recommended_steps as recommended_steps_a,
    b.recommended_steps as recommended_steps_b
from labelled_lines
join predictions_a as a using (line_key)
join predictions_b as b using (line_key)
where a.standing = 'counts' and a.predicted_area is null
    and b.standing = 'counts' and b.predicted_area is null
