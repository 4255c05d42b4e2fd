-- Formulas that several queries share.

-- An undefined rate is NULL. DuckDB's own 0/0 is NaN, which compares above every number.
create macro rate(part, whole) as part::double / nullif(whole, 0);

-- One end of Wilson's score interval: pass -z for the lower and z for the upper.
create macro wilson(hits, trials, z) as case
    when trials = 0 then null
    when z < 0 and hits = 0 then 0
    when z > 0 and hits = trials then 1
    else (hits + z * z / 2 + z * sqrt(hits::double * (trials - hits) / trials + z * z / 4))
        / (trials + z * z)
end;

create macro z95() as 1.959963984540054::double;

-- Too-large garments are kept more often, which alone opens a gap of a few points.
create macro lean_of(low, high) as case
    when low > 0.05 then 'misses_too_small'
    when high < -0.05 then 'misses_too_large'
    else 'none'
end;

-- One end of Newcombe's interval for a's share minus b's: pass -z for the lower and z for the upper.
create macro newcombe(hits_a, trials_a, hits_b, trials_b, z) as
    rate(hits_a, trials_a) - rate(hits_b, trials_b) + sign(z) * sqrt(
        (wilson(hits_a, trials_a, z) - rate(hits_a, trials_a)) ^ 2
        + (wilson(hits_b, trials_b, -z) - rate(hits_b, trials_b)) ^ 2
    );

-- An aggregate: of the lines that are `among`, the share that are `counted`.
create macro share_of(lines, counted, among) as
    rate(sum(lines * (counted and among)::int), sum(lines * among::int));

-- A line's part in a mean, where the lines whose value is known speak for all of a group. The
-- others take the known mean, and each known one carries their share of the noise as well.
create macro shared_out(is_known, value, known_total, known_lines, all_lines) as
    rate(known_total, known_lines)
    + if(is_known, (value - rate(known_total, known_lines)) * rate(all_lines, known_lines), 0);

-- For each `subject`, how many times the variance of a mean exceeds that of independent lines, and
-- Satterthwaite's degrees of freedom. Each `clustering`, such as by product, splits the subject's
-- lines into buckets of whole clusters, with their `lines`, `total` and sum of `squares`.
create macro design_effects(buckets) as table
with shares as (
    select
        *,
        lines / sum(lines) over clusters as share,
        sum(total) over clusters / sum(lines) over clusters as mean
    from query_table(buckets)
    window clusters as (partition by subject, clustering)
),

clusterings as (
    select
        subject,
        sum(rate((total - lines * mean) ^ 2, 1 - share)) as between_buckets,
        sum(squares - lines * mean * mean) as between_lines,
        -- Rounded, so that the order of the sums cannot show.
        if(between_lines > 1e-6, round(greatest(0, between_buckets / between_lines - 1), 6), 0)
            as excess,
        -- A bucket adds variance as the square of its lines, so a few best sellers decide it.
        round(greatest(1, sum(share ^ 2) ^ 2 / sum(share ^ 4) - 1), 3) as spare_buckets
    from shares
    group by subject, clustering
)

select
    subject,
    1 + sum(excess) as design_effect,
    design_effect ^ 2 / greatest(1e-9, sum(excess * excess / spare_buckets)) as freedom
from clusterings
group by subject;

-- The three classes in the matrix's order, then a return that has no label.
create macro class_order_of(class) as
    list_position(['too_small', 'fit', 'too_large', 'excluded'], class::text) - 1;

-- `costs` is the cost matrix as a list of its rows.
create macro cost_of(costs, actual, predicted) as
    costs[class_order_of(actual) + 1][class_order_of(predicted) + 1]::double;

-- The cost per line of the best constant answer, given the lines of each class.
create macro baseline_cost(costs, too_small, fit, too_large) as rate(
    least(
        too_small * costs[1][1] + fit * costs[2][1] + too_large * costs[3][1],
        too_small * costs[1][2] + fit * costs[2][2] + too_large * costs[3][2],
        too_small * costs[1][3] + fit * costs[2][3] + too_large * costs[3][3]
    ),
    too_small + fit + too_large
);

-- A share, as if `weight` more lines had shown the `usual` one.
create macro shrunk(hits, trials, usual, weight) as (hits + weight * usual) / (trials + weight);
