-- One row per model, class and tenth of the probability scale that has lines.
with bands as (
    select
        model,
        class,
        least(thousandths // 100, 9) / 10 as probability_from,
        sum(lines)::bigint as band_lines,
        sum(own_lines)::bigint as observed,
        sum(lines * thousandths) / 1000 as expected
    from probability_scores
    group by all
)

select
    model,
    class,
    class_order_of(class) as class_order,
    probability_from,
    band_lines as lines,
    rate(expected, band_lines) as mean_probability,
    rate(observed, band_lines) as observed_share,
    wilson(observed, band_lines, -z95()) as observed_share_low,
    wilson(observed, band_lines, z95()) as observed_share_high
from bands
order by model, class_order, probability_from
