-- One row per product that runs small or large, with the rates of that direction.
select
    product_id,
    category,
    flag,
    is_provisional,
    body_area,
    case flag when 'runs_small' then too_small_rate else too_large_rate end as misfit_rate,
    case flag when 'runs_small' then usual_too_small_rate else usual_too_large_rate end as usual_rate,
    excess_returns,
    lines
from product_fit
where flag in ('runs_small', 'runs_large')
