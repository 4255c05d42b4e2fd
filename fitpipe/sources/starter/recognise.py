"""Tell what a table is from its name, its headers and its values."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import polars as pl

from fitpipe.core.inputs import Kind
from fitpipe.sources import columns, presets
from fitpipe.sources.reading import key
from fitpipe.sources.starter import looks
from fitpipe.sources.starter.found import Found, as_toml
from fitpipe.sources.starter.guess import DATED_BY, guess, sku_pattern
from fitpipe.sources.starter.headers import candidates, concepts, kind_named
from fitpipe.sources.starter.tables import Table, first_rows, known_keys

SAMPLE_ROWS = 5_000
# A file with a return on more of its rows than this is a list of returns, and not of orders.
_MOST_RETURNED = 0.8
_RETURNED_ROWS = """\
# Picks the returned lines out of a file of orders. Its source's `columns` do the rest.

[[export]]
kind = "returns"
title = "orders with their returns"
needs = {needs}
query = {query}
"""


def hint(table: Table) -> Kind | None:
    return kind_named(table.sheet or "", *reversed(Path(table.name).parts))


def recognise(alike: Sequence[Table]) -> list[Found]:
    """The sources in tables that have the same headers and hint, with the first one's path."""
    table = alike[0]
    if platform := presets.recognise(table.folder, table.headers):
        return [
            Found(kind, table.name, title, sheet=table.sheet, preset=preset)
            for preset, kind, title in platform
        ]
    if columns.listing(table.headers, known_keys(table.folder)) == "no header row":
        return []
    rows = first_rows(alike, [h for h in dict.fromkeys(table.headers) if h.strip()], SAMPLE_ROWS)
    guesses = {kind: guess(kind, rows) for kind in get_args(Kind)}
    signs = _signs_of_a_return(rows, guesses) if _may_be_orders(rows, guesses) else []
    if not (kind := "orders" if signs else _kind(rows, guesses, hint(table))):
        return []
    chosen = guesses[kind]
    if kind == "orders":
        _identify_lines(rows, chosen)
    found = _source(table, kind, chosen)
    if kind in ("orders", "products"):
        found.sku_pattern = sku_pattern(rows, chosen)
    ids = [chosen[name] for name in ("order_id", "line_id", "sku") if name in chosen]
    if kind == "orders" and "size" in chosen and len(ids) > 1:
        lines = rows.select(*dict.fromkeys([*ids, chosen["size"]])).drop_nulls().unique()
        if lines.select(*dict.fromkeys(ids)).is_duplicated().any():
            found.notes.append(
                f"{table.name}: two sizes in one order share a {ids[-1]}, and would count as one "
                "line. Export a line id, or a SKU for each size."
            )
    return [found, _returns_among(table, guesses, signs)] if signs else [found]


def _source(table: Table, kind: Kind, chosen: dict[str, str]) -> Found:
    # These two are read only where they are named.
    named = {c: h for c, h in chosen.items() if key(h) != key(c) or c in ("variant", "item_name")}
    return Found(kind, table.name, kind, sheet=table.sheet, columns=named)


def _kind(
    rows: pl.DataFrame, guesses: dict[Kind, dict[str, str]], hint: Kind | None
) -> Kind | None:
    def is_complete(kind: Kind) -> bool:
        return not columns.lacking(kind, {*guesses[kind], "model"})

    orders, returns = guesses["orders"], guesses["returns"]
    for kind in ("predictions", "feedback"):
        if is_complete(kind) and hint not in ("orders", "returns"):
            return kind
    told = [returns[c] for c in ("returned_at", "return_id") if c in returns]
    evidence = [header for header in told if concepts(header) & {"return", "refund"}]
    evidence += [returns["reason"]] if "reason" in returns else []
    is_returns = any(not rows.height or looks.returned(rows[h]) > _MOST_RETURNED for h in evidence)
    # The name wins even where columns are missing, so that those are reported.
    if hint in DATED_BY and guesses[hint].keys() & {"order_id", DATED_BY[hint], "reason"}:
        return "returns" if hint == "orders" and is_returns and len(evidence) > 1 else hint
    if is_returns and returns.keys() & {"order_id", "sku", "return_id"}:
        return "returns"
    if "order_id" in orders and "ordered_at" in orders and hint != "customers":
        return "orders"
    describing: list[Kind] = ["products", "customers"]
    for kind in sorted(describing, key=lambda kind: kind != hint):
        if "order_id" not in orders and is_complete(kind) and len(guesses[kind]) > 1:
            return kind
    return None


def _identify_lines(rows: pl.DataFrame, chosen: dict[str, str]) -> None:
    """Make do with the columns that there are, where none is called an order id or a SKU."""
    if "order_id" not in chosen:
        bare = (h for h in rows.columns if concepts(h) in ({"id"}, {"ref"}))
        if header := next(bare, None):
            chosen["order_id"] = header
    if chosen.keys() & {"line_id", "sku"}:
        return
    names = candidates("item_name", rows.columns)
    if header := chosen.get("product_id") or next(iter(names), None):
        chosen["sku"] = header
    elif "order_id" in chosen and rows[chosen["order_id"]].is_unique().all():
        chosen["line_id"] = chosen["order_id"]


def _may_be_orders(rows: pl.DataFrame, guesses: dict[Kind, dict[str, str]]) -> bool:
    """Whether the rows have an order's date, and are not plainly all returns."""
    reason = guesses["returns"].get("reason")
    is_returns = reason is not None and looks.returned(rows[reason]) > _MOST_RETURNED
    return {"order_id", "ordered_at"} <= guesses["orders"].keys() and not is_returns


def _signs_of_a_return(rows: pl.DataFrame, guesses: dict[Kind, dict[str, str]]) -> list[str]:
    """The headers that say, for some of the rows only, that the line came back."""
    about = ({"return"}, {"return", "status"}, {"return", "date"}, {"return", "id"})
    signs = [header for header in rows.columns if concepts(header) in about]
    reason = guesses["returns"].get("reason")
    if any(looks.returned(rows[h]) > _MOST_RETURNED and "status" not in concepts(h) for h in signs):
        return []
    signs += [reason] if reason else []
    return [h for h in signs if 0 < looks.returned(rows[h]) <= _MOST_RETURNED]


def _returns_among(table: Table, guesses: dict[Kind, dict[str, str]], signs: list[str]) -> Found:
    """The returns in a file of orders, as a source with a preset that picks their rows."""
    orders, chosen = guesses["orders"], guesses["returns"]
    line = {
        name: header for name, header in orders.items() if name in ("order_id", "line_id", "sku")
    }
    found = _source(table, "returns", {**chosen, **line})
    if not concepts(chosen.get("returned_at", "")) & {"return", "refund"}:
        found.columns["returned_at"] = orders["ordered_at"]
        found.notes.append(f"{table.name}: no date of return, so the order's date stands in.")
    quoted = ('"' + header.replace('"', '""') + '"' for header in signs)
    said = " or ".join(f"not regexp_matches(coalesce({h}, ''), '{looks.KEPT}')" for h in quoted)
    query = f'select unit, "row" from raw where {said}'
    found.title = "the returned lines among those orders"
    found.preset = f"{key(Path(table.name).stem + (table.sheet or ''))}.returns.toml"
    found.own_preset = _RETURNED_ROWS.format(needs=as_toml(signs), query=as_toml(query))
    return found
