"""The lists that the page's script draws and searches, cut to the bytes that the page has left."""

import json
from collections.abc import Iterable, Sequence

import polars as pl

from fitpipe.report import products
from fitpipe.report.cards import cards, dimensions_of
from fitpipe.report.figures import Row, column_title, shortened, spoken
from fitpipe.report.model_summary import Standing
from fitpipe.report.rivals import segment_rivals
from fitpipe.store import Release

# The most of those bytes that the products may take.
PRODUCTS_SHARE = 0.5


def page_data(standings: Sequence[Standing], release: Release | None, most_bytes: int) -> str:
    """JSON that is safe inside a script element."""
    listed = products.flagged_products(release, every=True) if release else pl.DataFrame()
    rows = _fitting(map(_product, listed.iter_rows(named=True)), most_bytes * PRODUCTS_SHARE)
    rivals = segment_rivals(release) if release else None
    drawn = [standing for standing in standings if standing.segment_count]
    each = (most_bytes - len(_json(rows))) / max(len(drawn), 1)
    models = [
        {
            "name": standing.name,
            "isAdvised": standing.is_advised,
            "classes": [spoken(name) for name in standing.matrices.names],
            "dimensions": [[name, column_title(name)] for name in dimensions_of(standing)],
            "segments": standing.segment_count,
            "cards": _fitting(cards(standing, rivals), each),
        }
        for standing in drawn
        if standing.matrices
    ]
    return _json({"models": models, "products": rows, "productCount": listed.height})


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":")).replace("<", r"\u003c")


def _fitting(rows: Iterable[object], most_bytes: float) -> list[object]:
    """As many of the first rows as fit."""
    kept, used = [], 0
    for row in rows:
        used += len(_json(row)) + 1
        if used > most_bytes:
            break
        kept.append(row)
    return kept


def _product(row: Row) -> list[object]:
    """In the order of the list's columns, and then the usual rates."""
    rates = [
        None if (rate := row[f"{whose}{way}_rate"]) is None else round(100 * rate, 1)
        for whose in ("", "usual_")
        for way in ("too_small", "too_large")
    ]
    names = map(shortened, (row["product_id"], row["category"], products.flag_words(row)))
    return [*names, *rates[:2], round(row["excess_returns"] or 0), row["lines"], *rates[2:]]
