-- One row per order month and category. Any rows add up, so a rate is returned_lines over lines.
select
    period_start as order_month,
    segment as category,
    is_partial as is_open,
    lines,
    returned_lines,
    too_small_lines,
    too_large_lines,
    unexplained_lines
from return_rates
where grain = 'month' and dimension = 'category'
