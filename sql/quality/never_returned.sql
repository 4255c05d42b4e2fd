-- One row per channel, category or pair of them whose lines next to never come back.
select
    concat_ws(', ', channel, category) as subject,
    concat_ws(', ', 'channel = ' || to_json(channel), 'category = ' || to_json(category)) as names,
    lines as excluded_lines, returned, expected
from holds
where rule = 'never_returned'
