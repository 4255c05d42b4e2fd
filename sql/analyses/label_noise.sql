-- One row per label that has answers, and surveyed class, zeros too.
with every_pair as (
    select label, true_class, coalesce(answers, 0) as answers
    from (select distinct label from survey_answers)
    cross join (values ('too_small'), ('fit'), ('too_large')) as classes (true_class)
    left join survey_answers using (label, true_class)
),

with_totals as (
    select *, sum(answers) over (partition by label) as asked from every_pair
)

select
    label,
    true_class,
    class_order_of(label) as label_order,
    class_order_of(true_class) as true_order,
    answers,
    rate(answers, asked) as share,
    wilson(answers, asked, -z95()) as share_low,
    wilson(answers, asked, z95()) as share_high
from with_totals
order by label_order, true_order
