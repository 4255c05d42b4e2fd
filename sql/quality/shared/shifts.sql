-- One row per channel and value of a reason or class: how far its share moved between the newest
-- closed days and the year before them. A return's rule and label stand for its reason.
with closed as (
    from line_days
    where is_closed
    qualify order_date > max(order_date) over (partition by channel) - 393
),

values_seen as (
    select 'reason' as share_of, channel, concat_ws(' ', rule, label) as value, is_recent, lines
    from closed
    where returned_lines > 0
    union all
    select 'class', channel, label, is_recent, lines from closed where label is not null
),

counts as (
    select
        share_of, channel, value,
        sum(if(is_recent, lines, 0)) as newer,
        sum(if(is_recent, 0, lines)) as older,
        sum(sum(if(is_recent, lines, 0))) over by_channel as all_newer,
        sum(sum(if(is_recent, 0, lines))) over by_channel as all_older
    from values_seen
    group by share_of, channel, value
    window by_channel as (partition by share_of, channel)
)

select
    share_of, channel as subject, value,
    rate(newer, all_newer) as now,
    rate(older, all_older) as before,
    abs(now - before) as shift,
    greatest(
        wilson(newer, all_newer, -z) - wilson(older, all_older, z),
        wilson(older, all_older, -z) - wilson(newer, all_newer, z)
    ) as shift_low
from counts, run
