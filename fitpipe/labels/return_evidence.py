"""Gather the evidence on each returned line, as the columns that the rules test."""

import polars as pl
from polars import col

from fitpipe.core.classes import FIT
from fitpipe.core.settings.labels import Labels
from fitpipe.labels.reasons import MEANING
from fitpipe.labels.returns import ParsedReturns
from fitpipe.labels.sizes import compare_sizes, size_key, size_steps, sizes_far_apart

# A reorder comes within this many days of the order, and of the return.
REORDER_DAYS, REORDER_DAYS_AFTER_RETURN = 60, 21
# Lines that were kept. `known_on` is the day on which that was settled.
REORDERS = pl.Schema(
    {
        "customer_id": pl.String(),
        "product_id": pl.String(),
        "order_id": pl.String(),
        "size": pl.String(),
        "ordered_on": pl.Date(),
        "known_on": pl.Date(),
    }
)
# What points to another size, most direct first.
_SIZED = ("exchange", "bracket", "reorder")
_GARMENT = ("order_key", "product_id")


def gather_evidence(
    parsed: ParsedReturns, lines: pl.DataFrame, reorders: pl.DataFrame, settings: Labels
) -> pl.DataFrame:
    """One row per returned line.

    For each meaning, `reason_<meaning>`. For each kind of evidence, `<kind>_too_small`,
    `<kind>_too_large` and `<kind>_on`, the day that it appeared. `larger_size` and `smaller_size`
    are the sizes that the customer moved to.
    """
    returns = parsed.returns
    sizes = _other_sizes(returns, lines, reorders, settings)
    is_directed = col("meaning").is_in(["too_small", "too_large"])
    pointers = {
        "comment": parsed.comments.select(
            "line_key", on="returned_on", sign=col("direction").cast(pl.Int8) - FIT
        ),
        **{kind: sizes.filter(kind=kind) for kind in _SIZED},
    }
    parts = [
        returns.lazy().select(
            "line_key",
            "returned_on",
            *((col("meaning") == name).alias(f"reason_{name}") for name in MEANING.categories),
            reason_on=pl.when(is_directed).then("returned_on"),
            reason_meaning="meaning",
            has_own_return=~col("is_unassigned"),
        ),
        *(
            rows.lazy().select(
                "line_key",
                (col("sign") < 0).alias(f"{kind}_too_small"),
                (col("sign") > 0).alias(f"{kind}_too_large"),
                col("on").alias(f"{kind}_on"),
            )
            for kind, rows in pointers.items()
        ),
        sizes.lazy().select(
            "line_key",
            larger_size=pl.when(col("sign") < 0).then("other_size"),
            smaller_size=pl.when(col("sign") > 0).then("other_size"),
        ),
    ]
    return (
        pl.concat(parts, how="diagonal")
        .group_by("line_key")
        .agg(
            col(pl.Boolean).any(),
            col(pl.Date).min(),
            col("reason_meaning", "larger_size", "smaller_size").first(ignore_nulls=True),
        )
        .collect()
    )


def _other_sizes(
    returns: pl.DataFrame, lines: pl.DataFrame, reorders: pl.DataFrame, settings: Labels
) -> pl.DataFrame:
    """line_key, kind, on, other_size, and sign: how the returned size compares with the other."""
    dated = returns.group_by("line_key").agg(pl.min("returned_on"))
    ids = ("line_key", *_GARMENT, "order_id", "customer_id", "ordered_on")
    size = col("size").cast(pl.String)
    returned = lines.select(*ids, "size").join(dated, on="line_key").with_columns(size)
    has_return = col("order_key").is_in(returned["order_key"].implode())
    kept = lines.lazy().filter("is_kept", has_return).select(*_GARMENT, other_size=size).collect()
    exchanges = returns.drop_nulls("exchange_size").join(
        returned.select("line_key", "size"), on="line_key", maintain_order="left"
    )
    brackets = returned.join(kept.unique(), on=_GARMENT)
    # The last return of the product may be what left one size kept.
    brackets = brackets.with_columns(on=pl.max("returned_on").over(_GARMENT))
    found = {
        "exchange": exchanges.reverse().with_columns(on="returned_on", other_size="exchange_size"),
        "bracket": _one_wearer(_one_size(brackets, settings), settings),
        "reorder": _reorders(
            returned.join(brackets, on="line_key", how="anti"), reorders, settings
        ),
    }
    sizes = pl.concat(
        found[kind].select("line_key", "on", "size", "other_size", kind=pl.lit(kind))
        for kind in _SIZED
    )
    signed = sizes.with_columns(sign=compare_sizes(sizes["size"], sizes["other_size"], settings))
    return signed.filter(col("sign") != 0)


def _reorders(returned: pl.DataFrame, reorders: pl.DataFrame, settings: Labels) -> pl.DataFrame:
    """The returned lines whose customer soon ordered a neighbouring size, and kept it."""
    if reorders.is_empty():
        return returned.clear().with_columns(on="returned_on", other_size="size")
    again = col("ordered_on_again")
    pairs = returned.join(reorders, on=["customer_id", "product_id"], suffix="_again").filter(
        col("order_id") != col("order_id_again"),
        again.is_between("ordered_on", col("ordered_on") + pl.duration(days=REORDER_DAYS)),
        again <= col("returned_on") + pl.duration(days=REORDER_DAYS_AFTER_RETURN),
    )
    on = pl.max_horizontal("known_on", "returned_on")
    pairs = _one_size(pairs.with_columns(on=on, other_size="size_again"), settings)
    return pairs.filter(size_steps(pairs["size"], pairs["other_size"], settings).abs() == 1)


def _one_size(pairs: pl.DataFrame, settings: Labels) -> pl.DataFrame:
    """The pairs of the lines that have exactly one other size, however it is spelt."""
    keyed = pairs.with_columns(key=size_key(pairs["other_size"], settings))
    return keyed.filter(col("key").n_unique().over("line_key") == 1).sort("other_size")


def _one_wearer(pairs: pl.DataFrame, settings: Labels) -> pl.DataFrame:
    """Sizes that are far apart were ordered for two people."""
    return pairs.filter(~sizes_far_apart(pairs["size"], pairs["other_size"], settings))
