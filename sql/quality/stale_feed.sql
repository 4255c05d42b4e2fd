-- One row per kind of source, since a source may be an archive that another one continues.
-- A silence counts only if the usual pace would have brought several rows in it.
select kind as subject, max(day) as last_day, as_of - last_day as silent_days
from row_days, run
where kind in ('orders', 'predictions') and outcome <> 'rejected' and day <= as_of
group by kind, as_of
having silent_days * sum(rows) / (last_day - min(day) + 1) >= 10
