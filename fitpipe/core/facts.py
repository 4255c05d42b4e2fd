"""The two facts. Every published count is a query over them.

They stay in the private cache, since they hold customer ids.
"""

from dataclasses import dataclass

import polars as pl

from fitpipe.core.classes import CLASSES

Frames = dict[str, pl.DataFrame]

# The built-in model. It is a baseline for the others, and no candidate itself.
PRODUCT_HISTORY = "product_history"
# With fewer misfits whose right size is known, a size model is judged by direction alone.
FEWEST_SIZED = 30

CLASS = pl.Enum(CLASSES)
STATUS = pl.Enum(["labelled", "pending", "excluded"])
# Whether a prediction counts, or why not. `no_answer`: its size does not compare with the line's.
STANDING = pl.Enum(["counts", "late", "in_training", "no_answer"])

# One row per order line that the run sees, by order month. Each column that the settings name,
# such as a segment, follows these as `attribute(name)`.
LABELLED_LINES = pl.Schema(
    {
        "line_key": pl.UInt32(),  # a surrogate key, which holds within the month
        # Hashes, which hold across months.
        "product_key": pl.UInt32(),  # of product_id, or else of the SKU's stem
        "sku_key": pl.UInt32(),
        "customer_key": pl.UInt32(),  # of customer_id, or else of order_id
        "order_id": pl.String(),
        "line_id": pl.String(),  # the SKU, where the line has no id
        "sku": pl.String(),
        "product_id": pl.String(),
        "size": pl.String(),
        "category": pl.String(),
        "customer_id": pl.String(),
        "channel": pl.String(),
        "order_date": pl.Date(),
        "closes_on": pl.Date(),  # the last day of its return window
        "rule": pl.String(),
        "status": STATUS,
        "label": CLASS,  # null unless labelled
        "known_on": pl.Date(),  # the day from which the label has stood; null unless labelled
        "is_open": pl.Boolean(),  # it waits only for its returns to be complete
        "is_closed": pl.Boolean(),  # it could have come back, and its returns are complete
        "is_unexplained": pl.Boolean(),  # closed, returned, and no rule says why
        "is_returned": pl.Boolean(),
        "returned_on": pl.Date(),  # of its first return
        "reason_meaning": pl.String(),  # of its first return that has a reason, such as taste
        "early_label": CLASS,  # the label that it would have if it closed now
        "body_area": pl.String(),  # where it failed
        "too_small_areas": pl.List(pl.String),
        "too_large_areas": pl.List(pl.String),
        "right_size": pl.String(),  # the size kept, exchanged for or ordered again
        "right_size_steps": pl.Int8(),  # sizes from the one ordered up to that
        "is_range_gap": pl.Boolean(),  # a misfit, with no further size in the direction needed
        "surveyed": CLASS,  # what the customer said of its fit
    }
)

# One row per order line and body area that a model answered for, by order month and model.
PREDICTIONS = pl.Schema(
    {
        "line_key": pl.UInt32(),
        "predicted_area": pl.String(),  # null for the whole garment
        "standing": STANDING,
        "predicted": CLASS,
        "p_too_small": pl.Float32(),
        "p_fit": pl.Float32(),
        "p_too_large": pl.Float32(),
        "recommended_size": pl.String(),
        "recommended_steps": pl.Int8(),  # sizes from the one ordered up to that
        "version": pl.String(),
        "shown": pl.Boolean(),
        "holdout": pl.Boolean(),
    }
)


@dataclass(frozen=True)
class Fact:
    """One partition of a fact, and the small frames that say what became of its input rows."""

    rows: pl.DataFrame
    accounts: Frames


def attribute(column: str) -> str:
    """A shop's own column as the facts name it, so that one called `label` clashes with nothing."""
    return f"by_{column}"


def conform(rows: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The rows with the schema's columns, null where they lack one, and their attributes."""
    declared = (
        (pl.col(name) if name in rows else pl.repeat(None, pl.len())).cast(dtype).alias(name)
        for name, dtype in schema.items()
    )
    return rows.select(*declared, pl.col(f"^{attribute('.*')}$"))
