-- One row per cell, on the lines that no advice could reach and on the others.
-- An unexplained return has no label.
select month, is_recent, is_fair, actual, predicted, count(*) as lines
from scored_lines
where actual is not null or is_unexplained
group by all
