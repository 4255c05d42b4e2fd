-- One row per order month, whole hundredths of each misfit's probability, and the model's answer.
-- Rounding to 0.00001 comes first, or a Float32 0.29 would fall short of a threshold of 0.29.
select
    month,
    date_trunc('month', order_date)::date as order_month,
    (p_too_small * 100000)::integer // 1000 as small_step,
    (p_too_large * 100000)::integer // 1000 as large_step,
    predicted,
    count(*) filter (actual = 'too_small') as too_small,
    count(*) filter (actual = 'fit') as fit,
    count(*) filter (actual = 'too_large') as too_large
from scored_lines
where actual is not null and p_too_small is not null and p_fit is not null and p_too_large is not null
group by all
