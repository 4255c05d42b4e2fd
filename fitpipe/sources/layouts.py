"""Exports in which a row is not a whole line: an order's fields are on its first row only, or a
garment has two rows. No row is added or dropped."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl
from polars import col

from fitpipe.core.frames import optional, present, stack
from fitpipe.core.inputs import Kind
from fitpipe.sources import values
from fitpipe.sources.reading import CAUSE, ROW, STATUS, UNIT, key

PARENT, PRODUCT_TYPE = "parent_line_id", ":product_type"
_HEADERS = {
    **dict.fromkeys(
        ("parentlineid", "parentitemid", "parentlineitemid", "parentorderitemid"), PARENT
    ),
    "producttype": PRODUCT_TYPE,
}
_DATED_BY: dict[Kind, str] = {"orders": "ordered_at", "returns": "returned_at"}
# A blank in one of these is the line's own, whatever the order's first row has.
_OF_THE_LINE = {
    *("line_id", "sku", "product_id", "size", "variant", "item_name", PARENT, PRODUCT_TYPE),
    *("final_sale", "replacement", "gift_card", "category", "brand", ROW, CAUSE),
    *("reason", "parent_reason", "comment", "body_area"),
    *("exchange_size", "exchange_variant", "exchange_item_name"),
}
# More rows than this under a file's last order, and under no other, were put there by a sort.
_LONGEST_LONE_ORDER = 10


def find(kind: Kind, headers: Sequence[str]) -> dict[str, int]:
    """The position of each column that shows a garment's two rows."""
    found = {_HEADERS[key(h)]: at for at, h in enumerate(headers) if key(h) in _HEADERS}
    return found if kind == "orders" else {}


def whole_orders(frames: Iterable[pl.DataFrame], kind: Kind) -> Iterator[pl.DataFrame]:
    """A file's frames, with no order cut between two and each order's fields on all its rows."""
    held: pl.DataFrame | None = None
    for frame in frames:
        if held is not None:
            last = _last_order(held)
            yield _filled_down(held.head(last), kind)
            frame, held = stack([held.slice(last), frame]), None
        if "order_id" in frame and (_gappy(frame, kind) or present(frame, PARENT, PRODUCT_TYPE)):
            held = _blanked(frame)
        else:
            yield frame
    if held is not None:
        yield _filled_down(held, kind)


def _gappy(frame: pl.DataFrame, kind: Kind) -> list[str]:
    """Those with blanks among the columns that every order has: its date and its statuses."""
    if _DATED_BY.get(kind, "") not in frame:
        return []
    names = (n for n in frame.columns if n == _DATED_BY[kind] or n.startswith(STATUS))
    return [name for name in names if frame[name].has_nulls() or _has_spaces(frame[name])]


def _has_spaces(column: pl.Series) -> bool:
    return column.dtype == pl.String and str(column.min()) < "!"


def _blanked(frame: pl.DataFrame) -> pl.DataFrame:
    """With null for a cell that holds only spaces."""
    spaced = col(column.name for column in frame if _has_spaces(column))
    return frame.with_columns(pl.when(spaced.str.contains(r"\S")).then(spaced))


def _last_order(frame: pl.DataFrame) -> int:
    runs = frame["order_id"].forward_fill().rle().struct.field("len")
    return frame.height - int(runs[-1]) if frame.height else 0


def _filled_down(frame: pl.DataFrame, kind: Kind) -> pl.DataFrame:
    if not (witnesses := _gappy(frame, kind)):
        return frame
    order = col("order_id")
    is_bare = order.is_null() & col(_DATED_BY[kind]).is_null()
    continues = (is_bare | (order == order.forward_fill().shift())).fill_null(False)
    is_later = frame.select(continues & order.forward_fill().is_not_null()).to_series()
    first, later = frame.filter(~is_later), frame.filter(is_later)
    shared = [c.name for c in later if not c.count() and c.name not in _OF_THE_LINE]
    is_shown = any(name in shared and first[name].count() > first.height / 2 for name in witnesses)
    is_sorted = later.height > _LONGEST_LONE_ORDER and is_later.tail(later.height).all()
    if later.is_empty() or not is_shown or (is_sorted and "order_id" in shared and len(first) > 1):
        return frame
    first_row = pl.when(~is_later).then(pl.int_range(pl.len())).forward_fill()
    return frame.with_columns(col(*dict.fromkeys(["order_id", *shared])).gather(first_row))


def merged(raw: pl.DataFrame) -> pl.DataFrame:
    """A garment's parent and child rows made equal, so that one is counted as a duplicate. Both
    take the parent's values, but the child's SKU, and its size where the parent has none."""
    if "order_id" not in raw or (pairs := _pairs(raw)).is_empty():
        return raw
    rows = pl.int_range(raw.height, dtype=pl.UInt32, eager=True)
    parent = rows.clone().scatter(pairs["at"], pairs["at_parent"])
    child = rows.clone().scatter(pairs["at_parent"], pairs["at"])
    both = raw.with_columns(pl.exclude(UNIT, ROW).gather(parent))
    for name, order in {"sku": (child, parent), "size": (parent, child)}.items():
        if name in raw:
            text = values.distinctly(raw[name], lambda text: text)
            both = both.with_columns(text.gather(order[0]).fill_null(text.gather(order[1])))
    return both


def _pairs(raw: pl.DataFrame) -> pl.DataFrame:
    """`at` and `at_parent`: the positions of each only child and its parent. A parent of several
    rows, or of another SKU, is a set, whose garments are lines of their own."""
    if PARENT in raw and "line_id" in raw and raw[PARENT].count():
        names, is_named = values.identifier(raw[PARENT]), values.identifier(raw["line_id"])
    elif PRODUCT_TYPE in raw and "sku" in raw:
        types = values.category(raw[PRODUCT_TYPE], lambda text: text.str.to_lowercase())
        if not (types == "configurable").any():
            return pl.DataFrame()
        skus = values.identifier(raw["sku"])
        names = values.where(types.eq_missing("simple"), skus)
        is_named = values.where(types.eq_missing("configurable"), skus)
    else:
        return pl.DataFrame()
    rows = raw.select(
        UNIT,
        order_id=values.identifier(raw["order_id"]),
        sku=values.identifier(raw["sku"]) if "sku" in raw else pl.lit(None, pl.String),
        parent=names,
        own=is_named,
        is_whole=optional(raw, CAUSE, pl.String).is_null(),
    )
    rows = rows.with_row_index("at").filter("is_whole")
    pairs = rows.join(
        rows,
        left_on=[UNIT, "order_id", "parent"],
        right_on=[UNIT, "order_id", "own"],
        suffix="_parent",
    ).filter(col("at") != col("at_parent"))
    is_only_child = col("sku").n_unique().over("at_parent") == 1
    is_same = col("sku").str.starts_with(col("sku_parent")).fill_null(True)
    return pairs.filter(is_only_child & is_same).sort("at", "at_parent")
