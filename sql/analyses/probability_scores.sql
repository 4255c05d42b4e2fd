-- One row per class and thousandth of its probability: the lines, and those with that label.
with rounded as (
    select
        month,
        actual,
        ((p_too_small * 100000)::integer + 50) // 100 as too_small,
        ((p_fit * 100000)::integer + 50) // 100 as fit,
        ((p_too_large * 100000)::integer + 50) // 100 as too_large
    from scored_lines
    where actual is not null
        and p_too_small is not null and p_fit is not null and p_too_large is not null
),

histograms as (
    select month, actual, too_small, fit, too_large, count(*) as lines
    from rounded
    group by month, actual, grouping sets (too_small, fit, too_large)
)

select
    month,
    class,
    thousandths,
    sum(lines)::bigint as lines,
    sum(if(actual::text = class, lines, 0))::bigint as own_lines
from histograms
unpivot (thousandths for class in (too_small, fit, too_large))
group by all
