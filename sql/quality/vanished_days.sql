-- One row per source with days in its midst, or at its end, of which no source of its kind has a
-- row left.
select source as subject, sum(rows)::bigint as vanished_rows, min(day) as first_day
from previous_row_days
cross join run
join lost_rows using (source)
anti join row_days using (kind, day)
where outcome in ('used', 'unmatched') and day > lost_rows.first_day and day <= as_of
group by source
