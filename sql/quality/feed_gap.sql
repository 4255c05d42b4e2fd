-- One row per source or category that has lines waiting for missing returns, with all its gaps.
with gaps as (
    select
        *,
        coalesce(category, array_to_string(sources, ', ')) as subject,
        concat(
            format('{:,} returns where about {:,} were due, ', returned, expected),
            'on channel ' || channel || ' ',
            if(category is null, '', 'on orders '),
            coalesce('from ' || first_day || ' to ' || last_day, 'since ' || first_day)
        ) as gap,
        '{ ' || concat_ws(
            ', ',
            'source = ' || if(len(sources) = 1, to_json(sources[1]), null),
            'channel = ' || to_json(channel),
            'category = ' || to_json(category),
            'from = ' || first_day,
            'to = ' || last_day
        ) || ' }' as remedy
    from holds
    where rule = 'feed_gap'
)

select
    subject,
    any_value(if(category is null, 'Source', 'Category')) as kind,
    sum(lines)::bigint as waiting_lines,
    string_agg(gap, '; ' order by first_day, channel) as gaps,
    string_agg(remedy, ', ' order by first_day, channel) as remedies
from gaps
group by subject
