-- One row, unless lines are pending and so few have closed that they may yield nothing by chance.
with commonest as (
    select arg_max(rule, (lines, rule)) as rule
    from (select rule, sum(lines) as lines from line_days where status = 'excluded' group by rule)
)

select '(all)' as subject, labelled_lines, order_lines, rule
from line_totals, commonest
where order_lines > 0 and (pending_lines = 0 or closed_lines >= 20)
