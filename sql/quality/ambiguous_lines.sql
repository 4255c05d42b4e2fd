-- One row per orders source: its rows that share a key with another garment, and so were dropped.
-- A few are orders that were edited. Many mean that the key does not tell lines apart.
select
    source as subject, ambiguous_rows, rows,
    rate(ambiguous_rows, rows) as ambiguous_share,
    if(ambiguous_rows >= 5, wilson(ambiguous_rows, rows, -z), 0) as ambiguous_share_low
from read_rows, run
where kind = 'orders'
