"""A month's order lines, and how other rows find them."""

from dataclasses import dataclass

import polars as pl
from polars import col

from fitpipe.core.frames import stack
from fitpipe.core.settings.labels import Labels
from fitpipe.labels import size_key
from fitpipe.matching.lookups import Lookup, describe
from fitpipe.matching.outcomes import AFTER_AS_OF, IS_LATEST, USED, deduplicate, row_days
from fitpipe.matching.scope import Scope

_SKU_IN_ANY_CASE = col("sku").str.to_lowercase()
# What identifies a line: its id, or its SKU where it has none.
LINE = ("order_id", "line_id", pl.when(col("line_id").is_null()).then("sku").alias("sku"))
# Within its order, a row is joined by the first of these that finds a line. The SKU comes before
# the id alone, since a refund's lines may have ids of their own.
_JOINS = (
    {"line_id": col("line_id"), "sku": _SKU_IN_ANY_CASE},
    {"sku": col("sku")},
    {"sku": _SKU_IN_ANY_CASE},
    {"line_id": col("line_id")},
)


@dataclass(frozen=True)
class Lines:
    """One row for each order line, with a `line_key`: its position among the rows read."""

    every: pl.DataFrame  # with `is_visible`: it is dated by the as-of date
    visible: pl.DataFrame  # with what the lookups say
    consulted: pl.DataFrame  # row_key: the products and customers rows that describe them
    rows: pl.DataFrame  # the input rows, each with its `outcome`
    order_ids: pl.Series | None  # set where these are only some of the month's orders

    def row_days(self) -> pl.DataFrame:
        return row_days(self.rows, "ordered_on")


def load_lines(
    scope: Scope, month: int, lookups: list[Lookup], order_ids: pl.Series | None = None
) -> Lines:
    """The month's lines; of all its orders, or of some."""
    is_visible = col("ordered_on") <= scope.as_of
    rows = _share_line_ids(scope.read("orders", month, order_ids=order_ids)).with_row_index(
        "line_key"
    )
    rows = rows.with_columns(pl.when(is_visible).then(USED).otherwise(AFTER_AS_OF))
    rows = deduplicate(scope, rows, LINE)
    every = rows.filter(IS_LATEST).drop("outcome")
    every = every.with_columns(is_visible=is_visible)
    visible, consulted = describe(every.filter("is_visible"), lookups)
    return Lines(every, visible, consulted, rows, order_ids)


def join_lines(events: pl.DataFrame, lines: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """Each event, numbered as `row`, with its line's `line_key`, `is_visible` and these columns,
    or with nulls. One that names a SKU is repeated for every line of its order that has it."""
    taken = ("line_key", "is_visible", *columns)
    left = events.with_row_index("row")
    found: list[pl.DataFrame] = []
    for keys in _JOINS:
        if not all(left[name].count() and lines[name].count() for name in keys):
            continue
        if left.height < lines.height // 2:
            lines = lines.filter(col("order_id").is_in(left["order_id"].implode()))
        on = {f"_{name}": key for name, key in keys.items()}
        joined = left.with_columns(**on).join(
            lines.select("order_id", *taken, **on),
            on=["order_id", *on],
            how="left",
            maintain_order="left_right",
        )
        if not found and not joined["line_key"].has_nulls():
            return joined.drop(on)
        found.append(joined.drop(on).drop_nulls("line_key"))
        left = joined.filter(col("line_key").is_null()).drop(*on, *taken)
    pairs = stack([*found, left.hstack(lines.select(taken).clear(left.height))])
    return pairs if pairs["row"].is_sorted() else pairs.sort("row", maintain_order=True)


def ambiguous_rows(lines: Lines, labels: Labels) -> pl.DataFrame:
    """source, rows. A row that lost to one with another SKU or size may be a line of its own. It
    passes for an edit only with the same order date and channel, and another `updated_at`."""
    lost = lines.rows.filter(~IS_LATEST)
    if lost.height:
        key = pl.struct(LINE)
        pairs = lost.with_columns(key=key).join(lines.every.with_columns(key=key), on="key")
        is_edit = col("updated_at").ne_missing(col("updated_at_right")) & pl.all_horizontal(
            col(name) == col(f"{name}_right") for name in ("ordered_on", "channel")
        )
        resized = size_key(pairs["size"], labels) != size_key(pairs["size_right"], labels)
        lost = pairs.filter((col("sku") != col("sku_right")) | resized, ~is_edit)
    return lost.group_by(col("source").cast(pl.String)).agg(rows=pl.len().cast(pl.Int64))


def _share_line_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """A row with no line id is a version of the line in its order that has its SKU."""
    if rows["line_id"].null_count() in (0, rows.height):
        return rows
    known = pl.when(col("sku").is_not_null()).then(pl.min("line_id").over("order_id", "sku"))
    return rows.with_columns(col("line_id").fill_null(known))
