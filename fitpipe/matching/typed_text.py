"""Keep what a customer may have typed out of the published columns."""

import polars as pl
from polars import col

from fitpipe.core.classes import RARE
from fitpipe.core.facts import attribute
from fitpipe.core.frames import present
from fitpipe.labels import SEVERAL
from fitpipe.labels.areas import area_words
from fitpipe.matching.scope import Scope

FEWEST_CUSTOMERS = 5
LONGEST = 80
# Too little to tell of anyone: XL, 32/34 or 3-6M; and pear, 34DD or straight & narrow.
_PLAIN_SIZE = r"^(?:[\w/.,½+ -]{1,6})$"
_PLAIN_VALUE = r"^(?:[\p{L}&'+-]{1,14}(?:[ _][\p{L}&'+-]{1,14}){0,2}|.{1,6})$"
_CUSTOMER = pl.coalesce("customer_id", "order_id")


def pool_typed_text(scope: Scope, lines: pl.DataFrame) -> pl.DataFrame:
    """A month's labelled lines, with RARE for each body area or detail of a customer that is
    neither a usual word nor given by several customers, and no right size that is not a size."""
    of_customers = (name for part in scope.catalog.partitions("customers") for name in part.columns)
    personal = scope.method.segment_columns() & {"body_type", *of_customers}
    details = present(lines, *map(attribute, personal))
    is_known_area = col("body_area").is_in([SEVERAL, "length", *set(area_words().values())])
    safe = {"body_area": is_known_area} | {
        name: col(name).cast(pl.String).str.contains(_PLAIN_VALUE)
        for name in details
        if lines[name].dtype in (pl.String, pl.Categorical)
    }
    for name, is_safe in safe.items():
        if (unusual := lines.select(col(name).unique()).filter(~is_safe)[name]).len():
            counted = lines.filter(col(name).is_in(unusual.implode())).group_by(name)
            rare = counted.agg(customers=_CUSTOMER.n_unique()).filter(
                (col("customers") < FEWEST_CUSTOMERS) | is_too_long(col(name))
            )
            is_rare = col(name).is_in(rare[name].implode())
            lines = lines.with_columns(
                pl.when(is_rare).then(pl.lit(RARE)).otherwise(name).alias(name)
            )
    return lines.with_columns(
        pl.when(is_a_size(col("right_size"), lines["size"])).then("right_size")
    )


def is_a_size(text: pl.Expr, ordered: pl.Series) -> pl.Expr:
    """Whether a size that a customer asked for is one that was ordered, or is as short as one."""
    sizes = ordered.unique().cast(pl.String).implode()
    given = text.cast(pl.String)
    return given.is_in(sizes) | given.str.contains(_PLAIN_SIZE)


def is_too_long(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.String).str.len_chars() > LONGEST
