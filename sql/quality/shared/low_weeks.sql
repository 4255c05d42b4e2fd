-- One row per run of closed order weeks in which a channel has far fewer returns than usual.
-- Neighbouring weeks are pooled, so that a small shop's long gap shows and its odd week does not.
with return_days as (
    select
        source, day,
        day - lag(day) over (partition by source order by day) as days_since,
        sum(sum(rows)) over by_source / (max(day) over by_source - min(day) over by_source + 1)
            as daily_rows
    from row_days, run
    where kind = 'returns' and outcome in ('used', 'unmatched') and day <= as_of
    group by source, day
    window by_source as (partition by source)
),

-- Over a week without a row, in a feed that is neither thin nor always sent in batches.
silences as (
    select day - days_since::integer as first_day, day as last_day, daily_rows
    from return_days
    qualify days_since > greatest(7, 3 * median(days_since) over (partition by source))
        and days_since * daily_rows >= 30
),

-- Pending lines have had only some of their returns, which matters if closed ones have none.
channels as (
    select
        channel,
        greatest(
            rate(sum(returned_lines) filter (is_closed), sum(lines) filter (is_closed)),
            rate(sum(returned_lines), sum(lines))
        ) as usual
    from line_days
    where is_closed or status = 'pending'
    group by channel
    having usual > 0
),

-- A silence is a channel's gap if orders were still coming as it began, which they are not in an
-- off-season, and if the feed is large enough to be the channel's.
gaps as (
    select channel, first_day, last_day
    from silences
    join line_days on order_date between first_day - 3 and first_day + 3
    join channels using (channel)
    group by channel, first_day, last_day, daily_rows, usual
    having sum(lines) * usual between 15 and 3 * 7 * daily_rows
),

weeks as (
    select
        channel, usual,
        date_trunc('week', order_date)::date as week,
        sum(lines) as lines,
        sum(returned_lines) as returned
    from line_days join channels using (channel)
    where is_closed and not exists (
        from few_returns, run
        where coalesce(few_returns.channel = line_days.channel, true)
            and order_date + return_days >= first_day and order_date <= last_day
    )
    group by all
),

judged as (
    select
        weeks.*, at_gap, allowed,
        returned < (1 - allowed) * usual * lines and (
            not at_gap or exists (
                from gaps, run
                where gaps.channel = weeks.channel
                    and week between first_day - return_days and last_day
            )
        ) as is_low
    from weeks, (
        select false as at_gap, max_return_drop as allowed from run
        union all
        select true, max_return_drop_at_gap from run
    )
),

runs as (
    select
        channel, at_gap, allowed, usual,
        min(week) as first_week,
        max(week) as last_week,
        sum(lines)::bigint as lines,
        sum(returned)::bigint as returned
    from (
        select *, count_if(not is_low) over (partition by channel, at_gap order by week) as island
        from judged
    )
    where is_low
    group by channel, at_gap, allowed, usual, island
    -- Fewer than the least silence would lose are a small shop's odd week, beside a holiday.
    having not at_gap or usual * sum(lines) - sum(returned) >= 30
),

-- Returns take weeks to come, so a gap fades in and out. The dates to skip take in its edges.
healthy as (
    select channel, rate(sum(returned), sum(lines)) as healthy_rate
    from judged
    where not at_gap and not is_low
    group by channel
),

healthy_weeks as (
    select channel, week
    from weeks join healthy using (channel)
    where returned >= 0.85 * healthy_rate * lines
),

dated as (
    select
        channel, at_gap, usual, returned, lines,
        1 - rate(returned, lines) / usual as return_drop,
        1 - wilson(returned, lines, z) / usual as return_drop_low,
        return_drop_low > allowed as is_too_low,
        greatest(
            first_week - 21,
            (select max(week) + 7 from healthy_weeks h where h.channel = runs.channel and week < first_week),
            (select min(week) from weeks w where w.channel = runs.channel)
        ) as first_day,
        least(
            last_week + 27,
            (select min(week) - 1 from healthy_weeks h where h.channel = runs.channel and week > last_week),
            (select max(week) + 6 from weeks w where w.channel = runs.channel)
        ) as last_day
    from runs, run
),

-- One edit of labels.skip should clear all of a channel's gaps.
remedies as (
    select channel, string_agg(distinct entry, ', ' order by entry) as skip
    from (
        select channel, format('{{ channel = {}, from = {}, to = {} }}', to_json(channel), first_day, last_day) as entry
        from dated
        where is_too_low
    )
    group by channel
)

select channel as subject, * exclude (channel)
from dated left join remedies using (channel)
