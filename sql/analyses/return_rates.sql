-- One row per period and segment that has closed lines.
select
    *,
    rate(returned_lines, lines) as return_rate,
    wilson(returned_lines, lines, -z95()) as return_rate_low,
    wilson(returned_lines, lines, z95()) as return_rate_high,
    rate(too_small_lines, lines) as too_small_rate,
    rate(too_large_lines, lines) as too_large_rate,
    rate(unexplained_lines, lines) as unexplained_rate
from sums
order by grain, period_start, dimension <> 'all', dimension, segment, subsegment
