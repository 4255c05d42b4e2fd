-- One row per channel, outcome and age in days up to $longest: the share of such returns that have
-- arrived by then, and on that day. A longer delay counts as $longest.
-- A channel's delays are those of its three newest closed months, or more to reach 2,000 returns.
with newest_months as (
    select channel, order_month
    from return_delays
    group by channel, order_month
    window newest as (partition by channel order by order_month desc)
    qualify row_number() over newest <= 3 or sum(sum(lines)) over newest - sum(lines) < 2000
),

delays as (
    select channel, outcome, least(delay, $longest) as age, sum(lines)::bigint as lines
    from return_delays
    semi join newest_months using (channel, order_month)
    group by all
),

-- Each curve borrows 20 returns with the whole shop's delays, so that a new channel has one too.
borrowed as (
    select age, 20 * sum(lines) / sum(sum(lines)) over () as borrowed_lines
    from delays
    group by age
),

arrivals as (
    select
        channel,
        outcome,
        age,
        coalesce(lines, 0) + coalesce(borrowed_lines, 0) as arriving,
        sum(arriving) over (partition by channel, outcome order by age) as arrived,
        coalesce(sum(lines) over (partition by outcome), 0)::bigint as curve_returns
    from channels
    cross join (values ('too_small'), ('too_large'), ('excluded')) as outcomes (outcome)
    cross join range($longest + 1) as ages (age)
    left join delays using (channel, outcome, age)
    left join borrowed using (age)
)

select
    channel,
    outcome,
    age,
    arrived / max(arrived) over (partition by channel, outcome) as arrived_share,
    arriving / max(arrived) over (partition by channel, outcome) as day_share,
    curve_returns
from arrivals
order by channel, outcome, age
