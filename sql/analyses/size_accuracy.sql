-- One row per model, period and segment. Where advice was shown, the size ordered is not the
-- shopper's own choice and is likelier to be the model's, so only the fair lines count.
with based as (
    select
        *,
        case
            when bool_and(is_fair) over period then 'all_lines'
            when bool_or(is_fair) over period then 'holdout'
        end as basis
    from misses
    window period as (partition by model, grain)
    qualify is_fair or basis is null
),

-- A kept line always shows its right size and a misfit seldom does, which flatters the size that
-- was ordered. In the adjusted shares, the misfits that do show it speak for the others.
sums as (
    select
        model,
        grain,
        period_start,
        dimension,
        segment,
        subsegment,
        basis,
        sum(sized_lines) as lines,
        sum(exact_lines) as exact,
        sum(within_one_lines) as within_one,
        sum(shopper_exact_lines) as shopper_exact,
        sum(shopper_within_one_lines) as shopper_within_one,
        sum(steps) as total_steps,
        sum(squared_steps) as squares,
        sum(range_gap_lines) as range_gap_lines,
        sum(sized_lines * is_misfit::int) as misfit_lines,
        sum(exact_lines * is_misfit::int) as misfits_exact,
        case when bool_and(sized_lines > 0) then sum(labelled_lines) end as every_line,
        sum(labelled_lines * rate(exact_lines, sized_lines)) as adjusted_exact,
        sum(labelled_lines * rate(shopper_exact_lines, sized_lines)) as adjusted_shopper_exact
    from based
    group by all
)

select
    *,
    rate(exact, lines) as exact_share,
    wilson(exact, lines, -z95()) as exact_share_low,
    wilson(exact, lines, z95()) as exact_share_high,
    rate(within_one, lines) as within_one_share,
    wilson(within_one, lines, -z95()) as within_one_share_low,
    wilson(within_one, lines, z95()) as within_one_share_high,
    rate(total_steps, lines) as mean_steps,
    z95() * sqrt(rate(greatest(0, squares - total_steps * mean_steps), lines * (lines - 1))) as reach,
    mean_steps - reach as mean_steps_low,
    mean_steps + reach as mean_steps_high,
    rate(misfits_exact, misfit_lines) as misfit_exact_share,
    rate(adjusted_exact, every_line) as adjusted_exact_share,
    if(basis is null, null, rate(shopper_exact, lines)) as shopper_exact_share,
    if(basis is null, null, rate(shopper_within_one, lines)) as shopper_within_one_share,
    if(basis is null, null, rate(adjusted_shopper_exact, every_line)) as adjusted_shopper_exact_share
from sums
order by all
