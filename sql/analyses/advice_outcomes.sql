-- One row per model, period and segment in which the model's advice was shown.
with marked as (
    select
        *,
        lines * (not is_held_out)::int as shown,
        lines * is_held_out::int as held,
        predicted <> 'fit' as is_warned,
        actual <> 'fit' as is_misfit,
        actual = predicted as is_hit
    from cells
    left join fitting_shares using (model, actual, predicted)
),

sums as (
    select
        model,
        grain,
        period_start,
        dimension,
        segment,
        subsegment,
        sum(shown) as shown_lines,
        sum(held) as holdout_lines,
        share_of(shown, not is_warned, true) as followed_share,
        share_of(held, not is_warned, true) as holdout_followed_share,
        share_of(shown, is_misfit, not is_warned) as followed_misfit_rate,
        share_of(shown, is_misfit, is_warned) as overridden_misfit_rate,
        share_of(shown, is_hit, actual = 'too_small') as shown_recall_too_small,
        share_of(shown, is_hit, actual = 'too_large') as shown_recall_too_large,
        share_of(held, is_hit, actual = 'too_small') as holdout_recall_too_small,
        share_of(held, is_hit, actual = 'too_large') as holdout_recall_too_large,
        sum(shown * is_misfit::int) as shown_misfits,
        sum(held * is_misfit::int) as holdout_misfits,
        sum(shown * (is_misfit and is_hit)::int) as shown_hits,
        sum(held * (is_misfit and is_hit)::int) as holdout_hits,
        sum(held * is_warned::int) as warnings,
        sum(held * (is_warned and not is_misfit)::int) as false_warnings,
        sum(held * is_warned::int * fitting_share) as fitting_warnings
    from marked
    group by all
)

select
    *,
    rate(false_warnings, warnings) as false_warning_share,
    wilson(false_warnings, warnings, -z95()) as false_warning_share_low,
    wilson(false_warnings, warnings, z95()) as false_warning_share_high,
    rate(fitting_warnings, warnings) as corrected_false_warning_share,
    rate(shown_hits, shown_misfits) as shown_caught,
    rate(holdout_hits, holdout_misfits) as holdout_caught,
    newcombe(holdout_hits, holdout_misfits, shown_hits, shown_misfits, -z95()) > 0 as hides_recall
from sums
where shown_lines > 0
order by all
