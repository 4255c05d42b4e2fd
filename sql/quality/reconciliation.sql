-- One row per pair of counts that were made apart and must agree.
with counts (subject, this, that, here, there) as (
    select source, 'rows read', 'rows accounted for', rows, 0 from read_rows
    union all
    select source, 'rows read', 'rows accounted for', 0, rows from row_days

    union all
    select 'order lines', 'order rows used', 'lines with a rule',
        (select sum(rows) from row_days where kind = 'orders' and outcome = 'used'),
        (select sum(lines) from line_days)

    union all
    select 'label_coverage', 'order lines', 'lines in label_coverage',
        (select sum(lines) from line_days),
        (select sum(lines) from label_coverage)

    union all
    select 'prediction_coverage of ' || model, 'order lines', 'lines accounted for', order_lines,
        counted_lines + unlabelled_lines + training_lines + late_lines + unscored_lines
    from prediction_coverage

    union all
    select 'matrix of ' || model, 'counted lines', 'lines in the matrix', counted_lines, 0
    from prediction_coverage
    union all
    select 'matrix of ' || model, 'counted lines', 'lines in the matrix', 0, lines
    from confusion_cells
    where grain = 'all' and dimension = 'all'
),

totals as (
    select
        subject, this, that,
        coalesce(sum(here), 0)::bigint as here,
        coalesce(sum(there), 0)::bigint as there
    from counts
    group by all
)

select *, abs(here - there) as difference
from totals
