"""Choose the header for each input column, from its words and from the values under it."""

from collections.abc import Callable

import polars as pl

from fitpipe.core.inputs import COLUMNS, DESCRIBES_LINES, Kind, Type
from fitpipe.core.settings.scoring import USUAL_SEGMENTS
from fitpipe.sources import statuses
from fitpipe.sources.reading import key
from fitpipe.sources.starter import looks
from fitpipe.sources.starter.headers import UNKNOWN, candidates, concepts
from fitpipe.sources.times import DATED

Look = Callable[[pl.Series], float]

DATED_BY: dict[Kind, str] = {
    "orders": "ordered_at",
    "returns": "returned_at",
    "predictions": "predicted_at",
    "feedback": "answered_at",
}
MOST, NEARLY_ALL = 0.5, 0.8
# Columns that their values give away, under a header that says nothing.
_BY_VALUES: dict[str, Look] = {
    **dict.fromkeys(("ordered_at", "returned_at"), looks.written_dates),
    "size": looks.sizes_in_words,
    "reason": looks.fit_reasons,
    "variant": looks.variants,
}
_LOOKS: dict[str, Look] = {
    "size": looks.sizes,
    "variant": looks.variants,
    "item_name": looks.names_with_sizes,
}
_SIZE_LAST = "(?P<product_id>.+)[-_/ .](?P<size>[^-_/ .]+)"


def guess(kind: Kind, rows: pl.DataFrame) -> dict[str, str]:
    """The header for each of the kind's columns that the rows have."""
    segments = USUAL_SEGMENTS if kind in DESCRIBES_LINES else ()
    names = ("variant", "item_name") if kind in ("orders", "products") else ()
    wanted = list(dict.fromkeys([*COLUMNS[kind], *names, *segments]))
    # A header that is a column's own name is read as that column, whatever else it could be.
    own = {c: h for c in wanted for h in rows.columns if key(h) == key(c) and c not in names}
    if len(candidates("reason", rows.columns)) > 1:
        own.pop("reason", None)
    chosen = dict(own)
    # "Product" is a name, and not an id, if it holds the size.
    for column in sorted(wanted, key=lambda column: column == "product_id"):
        free = [header for header in rows.columns if header not in chosen.values()]
        if column in own or (column in names and chosen.keys() & {"size", "variant"}):
            continue
        fitting = [h for h in candidates(column, free) if _looks_right(kind, column, rows[h])]
        if column == "reason" and len(fitting) > 1:
            chosen = _reasons(rows.select(fitting)) | chosen
            continue
        if header := next(iter(fitting), None) or _by_values(column, rows.select(free)):
            chosen[column] = header
    if kind == "orders" and not statuses.find(kind, rows.columns):
        free = [header for header in rows.columns if header not in chosen.values()]
        if header := next((h for h in free if looks.order_statuses(rows[h]) > NEARLY_ALL), None):
            chosen["status"] = header
    return {column: chosen[column] for column in (*wanted, "status") if column in chosen}


def sku_pattern(rows: pl.DataFrame, chosen: dict[str, str]) -> str | None:
    """A pattern for SKUs that end in their size, where the size or the product is lacking."""
    has_size = chosen.keys() & {"size", "variant", "item_name"}
    if "sku" not in chosen or (has_size and chosen.keys() & {"product_id", "item_name"}):
        return None
    ends = rows[chosen["sku"]].str.extract(f"^{_SIZE_LAST}$", 2).fill_null("?")
    if "size" in chosen:
        is_size = ends.str.to_lowercase() == rows[chosen["size"]].str.to_lowercase()
        return _SIZE_LAST if is_size.sum() > NEARLY_ALL * rows.height else None
    # Numbers alone could be colours, or part of the style.
    is_sized = looks.sizes(ends) > NEARLY_ALL and looks.sizes_in_words(ends) > MOST
    return _SIZE_LAST if is_sized else None


def _reasons(rows: pl.DataFrame) -> dict[str, str]:
    """Of a code, a heading and a detail: the one that says most, and one to stand in for it."""
    known = [cells for cells in rows if looks.reasons(cells) > MOST] or rows.get_columns()[:1]
    best = sorted(known, key=lambda c: (looks.is_prose(c), -round(looks.directions(c), 1)))
    return dict(zip(("reason", "parent_reason"), (cells.name for cells in best), strict=False))


def _looks_right(kind: Kind, column: str, cells: pl.Series) -> bool:
    said, declared = concepts(cells.name), COLUMNS[kind].get(column)
    if not cells.count():
        # An empty column is taken at its word, unless that has two meanings, as "Returned" has.
        return column not in _LOOKS.keys() - {"size"} and (declared not in DATED or "date" in said)
    if declared in DATED:
        return (looks.dated if "date" in said else looks.written_dates)(cells) > MOST
    if declared is Type.FLAG:
        return looks.flags(cells) == 1
    if declared is Type.ID:
        is_flag = len(said) == 1 and column == "return_id" and looks.flags(cells) > NEARLY_ALL
        return looks.identifiers(cells) > NEARLY_ALL and not is_flag
    if column == "size" and UNKNOWN not in said:
        return True  # a shop may have sizes of its own
    return column not in _LOOKS or _LOOKS[column](cells) > MOST


def _by_values(column: str, rows: pl.DataFrame) -> str | None:
    if column not in _BY_VALUES:
        return None
    vague = (cells for cells in rows if concepts(cells.name) <= {UNKNOWN, "name", "category", "id"})
    return next((cells.name for cells in vague if _BY_VALUES[column](cells) > NEARLY_ALL), None)
