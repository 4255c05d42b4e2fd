-- One row per order line on which both models have a whole-garment prediction that counts.
create view paired_lines as
with counting as not materialized (
    select model, line_key, predicted, shown, holdout, recommended_steps
    from predictions
    where standing = 'counts' and predicted_area is null
)

select
    labelled_lines.*,
    label as actual,
    a.predicted as predicted_a,
    b.predicted as predicted_b,
    a.shown as shown_a,
    b.shown as shown_b,
    a.recommended_steps as recommended_steps_a,
    b.recommended_steps as recommended_steps_b
from labelled_lines
join counting as a using (line_key)
join counting as b using (line_key)
where a.model = getvariable('model_a') and b.model = getvariable('model_b')
