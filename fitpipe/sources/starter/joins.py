"""Try each source's join to the orders, and choose the id columns that match."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import polars as pl
from polars import col

from fitpipe.core.errors import InputError
from fitpipe.core.frames import optional, present, stack
from fitpipe.sources import presets, values
from fitpipe.sources.reading import key
from fitpipe.sources.starter import looks
from fitpipe.sources.starter.found import MOST_ROWS, Found, trial
from fitpipe.sources.starter.headers import UNKNOWN, candidates, concepts
from fitpipe.sources.starter.recognise import SAMPLE_ROWS
from fitpipe.sources.starter.tables import first_rows

GOOD, POOR = 0.95, 0.5
_LINE = ("order_id", "line_id", "sku")
_KEYS = (*_LINE, "product_id", "customer_id")
_LOOKUPS = {"products": ("sku", "product_id"), "customers": ("customer_id",)}
# The columns whose headers may serve as each id.
_SERVES = {
    "order_id": ("order_id",),
    "line_id": ("line_id",),
    "sku": ("sku", "product_id", "item_name"),
}
_NO_ID = {"customer", "contact", "amount", "date", "size", "reason", "comment", "status"}
_MOST_PAIRS = 3
_LEAST_OVERLAP = 0.2

# New settings for the orders and for the other source: headers by column, and an `id_prefix`.
Change = tuple[dict[str, str], dict[str, str]]


class Joins:
    """The joins among a folder's sources. `settle` changes the sources in place."""

    def __init__(self, folder: Path, sources: Sequence[Found]) -> None:
        self._folder = folder
        self._orders = [source for source in sources if source.kind == "orders"]
        known = presets.available(folder)
        self.shopify_ids = any(known[s.preset].shopify_ids for s in sources if s.preset in known)
        self._read: dict[str, pl.DataFrame] = {}
        self._joined: list[Found] = []

    def settle(self, other: Found) -> None:
        """Give a source, and the orders, the id columns under which most of its rows join."""
        if other.kind in _LOOKUPS or other.own_preset:
            return
        for orders in self._orders:
            if (best := self.rate(other)) >= GOOD:
                break
            rest = [source for source in self._orders if source is not orders]
            before = [self.rate(source) for source in self._joined]
            for ours, theirs in list(self._changes(orders, other)):
                pool, changed = [_changed(orders, ours), *rest], _changed(other, theirs)
                rate = self.rate(changed, pool)
                after = (self.rate(source, pool) for source in self._joined)
                if rate > best + 0.02 and all(a >= b for a, b in zip(after, before, strict=True)):
                    best, chosen = rate, (pool[0], changed)
                if best >= GOOD:
                    break
            if best > self.rate(other):
                vars(orders).update(vars(chosen[0]))
                vars(other).update(vars(chosen[1]))
        if other.kind == "returns" and not self._rows(other).width:
            # Nothing joins. Where only the line is lacking, read the order ids to show them.
            whole = _changed(other, {"sku": ""})
            if not other.columns.keys() & {"sku", "line_id"} and self._rows(whole).height:
                other.values = whole.values
        self._joined.append(other)

    def rate(self, other: Found, orders: Sequence[Found] = ()) -> float:
        """The share of a source's rows that find a line, or of lines that find a lookup's row."""
        lines, rows = self._lines(orders or self._orders), self._rows(other)
        if other.kind in _LOOKUPS:
            names = set(present(rows, *_LOOKUPS[other.kind])) & set(lines.columns)
            is_found = pl.any_horizontal(False, *(col(n).is_in(rows[n].implode()) for n in names))
            return _share(lines.select(is_found).to_series())
        return _share(_is_joined(_ids(rows), _ids(lines)))

    def report(self, other: Found) -> str | None:
        """The join's rate in words. One that fails is added to the source's problems."""
        lines, rows = self._lines(self._orders), self._rows(other)
        if other.own_preset or not (lines.height and rows.height):
            return None
        rate = self.rate(other)
        if other.kind in _LOOKUPS:
            return f"{other.path}: {rate:.0%} of {lines.height:,} order lines have a row here"
        if not (named := _ids(rows).drop_nulls("order_id")).height:
            return None
        is_partial = max(lines.height, rows.height) >= MOST_ROWS
        if rate < POOR and not is_partial:
            other.problems.append(_failure(other, named, _ids(lines)))
        said = f"{other.path}: {rate:.0%} of {named.height:,} {other.kind} rows join an order line"
        return said + (f", among the first {lines.height:,} lines" if is_partial else "")

    def _lines(self, orders: Sequence[Found]) -> pl.DataFrame:
        return stack(map(self._rows, orders))

    def _rows(self, found: Found) -> pl.DataFrame:
        """The ids that a run would read with these settings, and none if it could not."""
        name = repr((found.kind, found.settings()))
        if name not in self._read:
            try:
                rows = trial(self._folder, found, shopify_ids=self.shopify_ids).rows
            except InputError:
                rows = pl.DataFrame()
            self._read[name] = rows.select(present(rows, *_KEYS)).cast(pl.String)
        return self._read[name]

    def _changes(self, orders: Found, other: Found) -> Iterator[Change]:
        """Other choices of columns that share values, the likeliest first."""
        ours, theirs = self._values(orders), self._values(other)
        same: list[Change] = [({}, {})]
        of_orders = _pairs("order_id", ours, theirs)
        # A return's line number may count the return's own lines, and a SKU is then the way in.
        of_lines = [
            *_pairs("line_id", ours, theirs),
            *((a, {**b, "line_id": ""}) for a, b in _pairs("sku", ours, theirs)),
        ]
        if other.kind == "returns" and not present(self._rows(other), "line_id", "sku"):
            of_lines.append(({}, {"sku": ""}))  # each is a return of a whole order
        for line, order in product(same + of_lines, same + of_orders):
            yield order[0] | line[0], order[1] | line[1]

    def _values(self, found: Found) -> dict[str, pl.Series]:
        """The distinct values of each column that could be an id. A preset's own are `:name`."""
        named = dict.fromkeys(found.tables[0].headers)
        headers = [h for h in named if h.strip() and _may_be_id(h)]
        try:
            sample = first_rows(found.tables, headers, SAMPLE_ROWS)
            headers = [cells.name for cells in sample if looks.identifiers(cells) > GOOD]
            rows = first_rows(found.tables, headers, MOST_ROWS)
        except InputError:
            return {}
        made = self._rows(found) if found.preset else pl.DataFrame()
        cells = [*(made[n].alias(f":{n}") for n in present(made, *_LINE)), *rows]
        ids = (values.identifier(c.unique().drop_nulls(), shopify=self.shopify_ids) for c in cells)
        return {c.name: found for c, found in zip(cells, ids, strict=True) if found.count()}


def _may_be_id(header: str) -> bool:
    said = concepts(header)
    return not said & (_NO_ID - {"customer"} if "order" in said else _NO_ID)


def _pairs(column: str, ours: dict[str, pl.Series], theirs: dict[str, pl.Series]) -> list[Change]:
    """Columns that share values, of which at least one has a header fit for this id."""

    def fit(headers: Sequence[str]) -> list[str]:
        named = [h for name in _SERVES[column] for h in candidates(name, headers)]
        return list(dict.fromkeys(named))

    def others(headers: Sequence[str]) -> list[str]:
        # Small numbers match anything, so an id needs a header that says nothing else.
        vague = {UNKNOWN, "id", "ref", "name"} | ({"product"} if column == "line_id" else set())
        if column == "order_id":
            return [h for h in headers if "order" in concepts(h) or "return" not in concepts(h)]
        return [h for h in headers if concepts(h) <= vague]

    a, b = list(ours), list(theirs)
    unnamed = [header for header in others(b) if not looks.is_counter(theirs[header])]
    pairs = [*product(fit(a), fit(b)), *product(fit(a), unnamed), *product(others(a), fit(b))]
    changes = []
    for x, y in dict.fromkeys(pairs):
        prefixes = _prefixes(ours[x], theirs[y]) if column == "order_id" else ("", "")
        overlap = _share((prefixes[1] + theirs[y]).is_in((prefixes[0] + ours[x]).implode()))
        if overlap >= _LEAST_OVERLAP:
            change = (_naming(column, x, prefixes[0]), _naming(column, y, prefixes[1]))
            changes.append((round(overlap, 1), change))
    return [change for _, change in sorted(changes, key=lambda pair: -pair[0])][:_MOST_PAIRS]


def _naming(column: str, header: str, prefix: str) -> dict[str, str]:
    named = {} if header == f":{column}" else {column: header}
    return named | ({"id_prefix": prefix} if prefix else {})


def _prefixes(ours: pl.Series, theirs: pl.Series) -> tuple[str, str]:
    """What to put before each side's ids, where one is written `#1001` and the other `1001`."""
    a, b = (str(ids.str.extract(r"^(\D*)").mode().min()) for ids in (ours, theirs))
    if a.endswith(b):
        return "", a.removesuffix(b)
    return (b.removesuffix(a), "") if b.endswith(a) else ("", "")


def _changed(found: Found, change: dict[str, str]) -> Found:
    """The source with these settings. An empty header leaves its column blank."""
    named = {column: header for column, header in change.items() if column != "id_prefix"}
    taken = set(named.values())
    # The header of a return's own id may turn out to be the order's.
    kept = {c: h for c, h in found.columns.items() if c not in named}
    kept = {c: h for c, h in kept.items() if h not in taken or c not in ("return_id", *_LINE)}
    own = {key(header) for header in found.tables[0].headers}
    blank = {c: "" for c, h in named.items() if not h and (c == "sku" or key(c) in own)}
    columns = {c: h for c, h in named.items() if h and (key(h) != key(c) or found.preset)} | kept
    prefix = change.get("id_prefix", found.id_prefix)
    return replace(found, columns=columns, values=found.values | blank, id_prefix=prefix)


def _ids(rows: pl.DataFrame) -> pl.DataFrame:
    ids = rows.select(optional(rows, name, pl.String) for name in _LINE)
    return ids.with_columns(col("sku").str.to_lowercase())


def _is_joined(rows: pl.DataFrame, lines: pl.DataFrame) -> pl.Series:
    """For each row that names an order: whether a line of it agrees on every id that both have."""
    rows = rows.drop_nulls("order_id").with_row_index("row")
    agreements = [col(name) == col(f"{name}_line") for name in ("line_id", "sku")]
    is_whole_order = col("line_id").is_null() & col("sku").is_null()
    agrees = pl.all_horizontal(a.fill_null(True) for a in agreements) & pl.coalesce(agreements)
    pairs = rows.join(lines.unique(), on="order_id", suffix="_line")
    return rows["row"].is_in(pairs.filter(agrees | is_whole_order)["row"].implode())


def _share(tests: pl.Series) -> float:
    return int(tests.sum()) / (len(tests) or 1)


def _failure(other: Found, rows: pl.DataFrame, lines: pl.DataFrame) -> str:
    """Some ids from each side, and the likely cause."""
    lost = rows.filter(~_is_joined(rows, lines))
    if _share(lost["order_id"].is_in(lines["order_id"].implode())) > POOR:
        name = "sku" if lost["sku"].count() else "line_id"
        cause = "The orders match, but the two files name their lines differently"
    else:
        name = "order_id"
        shapes = [re.sub(r"\d", "9", str(side[name].drop_nulls()[0])) for side in (lost, lines)]
        cause = (
            "They look alike, so the orders may cover another period or another shop"
            if shapes[0] == shapes[1]
            else "They are different kinds of id, such as an order's number and its internal id"
        )
    theirs, ours = (
        ", ".join(side[name].drop_nulls().unique(maintain_order=True).head(3).str.head(40))
        for side in (lost, lines)
    )
    return (
        f"{other.path}: most rows join no order line. Its {name} is like {theirs}, and the "
        f"orders' like {ours or 'none'}. {cause}. Export one id in both, and name it in `columns`."
    )
