-- One row per order day: what became of its lines for the model. Each column is counted by its own
-- test, so that their sum reconciles with the day's lines only if the join kept each line once.
with answers as (
    select line_key, standing
    from predictions
    where predicted_area is null
)

select
    month,
    order_date,
    count_if(standing = 'counts' and status = 'labelled') as counted_lines,
    count_if(standing = 'counts' and status <> 'labelled') as unlabelled_lines,
    count_if(standing = 'late') as late_lines,
    count_if(standing is null or standing = 'no_answer') as unscored_lines
from labelled_lines
left join answers using (line_key)
group by all
