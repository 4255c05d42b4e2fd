-- One row per row of any labelled table, in the shape that the counts read. It has no dates.
create view scored_lines as
select
    *,
    null::date as month,
    null::date as period,
    null::date as order_date,
    false as is_recent,
    false as is_unexplained,
    null::uinteger as customer_key,
    false as is_range_gap,
    null as recommended_steps
from labelled_rows
