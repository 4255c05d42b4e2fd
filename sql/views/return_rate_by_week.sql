-- One row per order week. Rates only.
select
    period_start as order_week,
    is_partial as is_open,
    return_rate,
    too_small_rate,
    too_large_rate,
    unexplained_rate
from return_rates
where grain = 'week' and dimension = 'all'
