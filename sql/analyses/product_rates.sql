-- One row per product and misfit class: its weighted hits and lines, its category's usual rate,
-- and the same for the opposite class.
-- An open line counts as the share of its returns that have had time to arrive.
with arrived as (
    select
        channel as open_channel,
        horizon - age::int as day,
        sum(arrived_share) filter (outcome = 'too_small') as small_share,
        sum(arrived_share) filter (outcome = 'too_large') as large_share
    from arrival_curves
    join horizons using (channel)
    group by all
),

months as (
    select
        product_id,
        date_trunc('month', day)::date as order_month,
        open_channel is null as is_closed,
        arg_max(category, (lines, category)) as category,
        sum(lines)::bigint as all_lines,
        sum(too_small_lines)::bigint as small,
        sum(too_large_lines)::bigint as large,
        sum((lines * coalesce(small_share, 1))::decimal(18, 6))::double as small_lines,
        sum((lines * coalesce(large_share, 1))::decimal(18, 6))::double as large_lines
    from product_days
    left join arrived using (open_channel, day)
    where open_channel is null or small_share > 0
    group by all
),

-- A line's weight halves with every $half_lines later lines of its product, so that a best seller
-- soon forgets an old cut, and with every $half_days days.
weighted as (
    select
        *,
        max(order_month) over () - order_month as age,
        (small_lines + large_lines) / 2 / $half_lines as own,
        0.5 ^ (age / $half_days) * (1 - 0.5 ^ own) / (own * ln(2)) as own_weight,
        own_weight * 0.5 ^ (sum(own) over newest_first - own) as weight,
        -- As it would be without the open lines.
        if(is_closed, own_weight * 0.5 ^ (sum(own * is_closed::int) over newest_first - own), 0)
            as closed_weight
    from months
    window newest_first as (
        partition by product_id order by order_month desc, is_closed rows unbounded preceding
    )
),

products as (
    select
        product_id,
        coalesce(arg_max(category, (all_lines, category)), '(unknown)') as category,
        sum(all_lines)::bigint as lines,
        sum(if(age < 365, all_lines, 0))::bigint as year_lines,
        max(order_month) as last_ordered_in,
        -- Rounded, so that sums of them come out alike in any order.
        unnest(['too_small', 'too_large']) as class,
        unnest([sum(weight * small), sum(weight * large)])::decimal(18, 6) as hits,
        unnest([sum(weight * small_lines), sum(weight * large_lines)])::decimal(18, 6) as trials,
        unnest([sum(closed_weight * small), sum(closed_weight * large)])
            ::decimal(18, 6) as closed_hits,
        sum(closed_weight * small_lines)::decimal(18, 6) as closed_trials
    from weighted
    group by product_id
),

-- A product is left out of its own usual rate.
others as (
    select
        * replace (
            hits::double as hits,
            trials::double as trials,
            closed_hits::double as closed_hits,
            closed_trials::double as closed_trials
        ),
        rate(sum(hits) over shop - hits, sum(trials) over shop - trials) as shop_rate,
        (sum(hits) over kind - hits)::double as other_hits,
        (sum(trials) over kind - trials)::double as other_trials,
        least((sum(trials) over shop - trials)::double, $category_weight) as borrowed
    from products
    window shop as (partition by class), kind as (partition by class, category)
),

usual as (
    select
        *,
        shrunk(other_hits, other_trials, shop_rate, borrowed) as usual_rate,
        other_trials + borrowed as usual_trials
    from others
),

areas as (
    select product_id, class::text as class, body_area::text as body_area
    from product_areas
    qualify lines >= 5 and wilson(lines, sum(lines) over (partition by product_id, class), -z95()) > 0.5
),

rates as (
    select
        * exclude (other_hits, other_trials, borrowed),
        least(1, shrunk(hits, trials, usual_rate, $weight)) as rate,
        wilson(rate * (trials + $weight), trials + $weight, -z95()) as rate_low,
        wilson(rate * (trials + $weight), trials + $weight, z95()) as rate_high
    from usual
    where usual_rate is not null
)

select
    own.*,
    areas.body_area,
    opposite.hits as opposite_hits,
    opposite.closed_hits as opposite_closed_hits,
    opposite.rate as opposite_rate,
    opposite.usual_rate as opposite_usual_rate,
    own.shop_rate + opposite.shop_rate as shop_misfit_rate
from rates as own
left join areas using (product_id, class)
join rates as opposite on opposite.product_id = own.product_id and opposite.class <> own.class
order by own.product_id, own.class
