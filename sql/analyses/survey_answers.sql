-- One row per label and survey answer, over the closed lines.
select
    month,
    coalesce(label::text, 'excluded') as label,
    surveyed::text as true_class,
    count(*) as answers
from labelled_lines
where is_closed and surveyed is not null
group by all
