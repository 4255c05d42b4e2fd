-- What a team would write instead of fitpipe: the same labels and daily cells for the simulated
-- shop, and nothing else. It trusts its input, knows this shop's reasons and sizes, and has no
-- de-duplication, checks, metrics or analyses.
set preserve_insertion_order = false;
set enable_progress_bar = false;

create type class as enum ('too_small', 'fit', 'too_large');
create type size as enum ('XS', 'S', 'M', 'L', 'XL', 'XXL');
create type model as enum ('v1', 'v2', 'always_fit');
create type category as enum (select distinct category from 'orders/*.parquet');
create type brand as enum (select distinct brand from 'orders/*.parquet');
create type body_type as enum (select distinct body_type from 'orders/*.parquet');

create temp table returned as
select
    hash(order_id, line_id) as line,
    max(returned_at)::date as returned_on,
    bool_or(reason = 'Too small') as says_small,
    bool_or(reason = 'Too large') as says_large,
    bool_or(reason in ('Damaged', 'Wrong item')) as is_faulty,
    bool_or(reason in ('Changed my mind', 'Style', 'Color')) as is_taste,
    max(exchange_size::size) as exchange_size
from 'returns/*.parquet'
group by all;

create temp table lines as
select
    order_id,
    line_id,
    hash(order_id, line_id) as line,
    hash(order_id, product_id) as garment,
    ordered_at::date as order_date,
    size::size as size,
    category::category as category,
    brand::brand as brand,
    body_type::body_type as body_type,
    ((height_cm >= 156)::utinyint + (height_cm >= 162)::utinyint + (height_cm >= 168)::utinyint
        + (height_cm >= 174)::utinyint + (height_cm >= 180)::utinyint) as height_band,
    returned.* exclude (line)
from 'orders/*.parquet'
left join returned on returned.line = hash(order_id, line_id);

create temp table bracketed as
select garment, min(size) as kept_size
from lines
where returned_on is null and garment in (
    select garment from lines
    where returned_on is not null and not coalesce(says_small or says_large or is_faulty or is_taste, false)
)
group by garment
having min(size) = max(size);

create temp table labels as
select
    order_id, line_id, line, order_date, category, brand, body_type, height_band,
    case
        when order_date + 44 > (select max(returned_on) from returned) then null
        when returned_on is null then 'fit'::class
        when (says_small or exchange_size > size) and (says_large or exchange_size < size) then null
        when says_small or exchange_size > size then 'too_small'::class
        when says_large or exchange_size < size then 'too_large'::class
        when is_faulty or is_taste then null
        when abs(enum_code(kept_size)::int - enum_code(size)::int) >= 3 then null
        when kept_size > size then 'too_small'::class
        when kept_size < size then 'too_large'::class
    end as label
from lines
left join bracketed using (garment);

drop table lines;
copy (select order_id, line_id, order_date, label from labels) to 'script_labels.parquet';

copy (
    with answers as (
        select
            model::model as model,
            hash(order_id, line_id) as line,
            case
                when predicted is not null then predicted::class
                when p_fit >= greatest(p_too_small, p_too_large) then 'fit'::class
                when p_too_small >= p_too_large then 'too_small'::class
                else 'too_large'::class
            end as predicted
        from 'predictions/*.parquet'
    )

    select
        model, order_date, category, brand, body_type, height_band, label as actual, predicted,
        count(*) as lines
    from answers
    join labels using (line)
    where label is not null
    group by model, order_date, label, predicted,
        grouping sets ((), (category), (brand), (body_type), (height_band), (category, height_band))
) to 'script_cells.parquet';
