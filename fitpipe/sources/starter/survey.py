"""Sort a folder's files into sources, and try each source out."""

import glob
import re
from copy import deepcopy
from dataclasses import dataclass, field, replace
from os.path import commonprefix
from pathlib import Path

from fitpipe.core.errors import InputError
from fitpipe.core.frames import present
from fitpipe.core.inputs import COLUMNS
from fitpipe.core.settings.scoring import USUAL_SEGMENTS
from fitpipe.sources import layouts, presets, statuses
from fitpipe.sources.dates import MONTH_OF
from fitpipe.sources.reading import key
from fitpipe.sources.starter.found import Found, trial
from fitpipe.sources.starter.headers import candidates
from fitpipe.sources.starter.joins import POOR, Joins
from fitpipe.sources.starter.recognise import hint, recognise
from fitpipe.sources.starter.tables import Table, tables_in
from fitpipe.sources.units import find_files

MAX_FILES = 10_000
# A folder that has this is a warehouse, whose own tables would pass for exports.
_HISTORY = "kept/history/"
_EVIDENCE = ("reason", "comment", "exchange_size")
# What changes in a file's name from one export to the next.
_DATE_PART = re.compile(rf"(?i)\d|(?<![^\W\d_])(?:{'|'.join(MONTH_OF)})(?![^\W\d_])")


@dataclass
class Survey:
    sources: list[Found] = field(default_factory=list)
    unplaced: list[Table] = field(default_factory=list)
    joins: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def survey(folder: Path) -> Survey:
    """The sources, how well they join, and what became of the other files."""
    result = Survey()
    sources = _sources(folder, result)
    if any(source.kind == "returns" and not source.own_preset for source in sources):
        sources = [source for source in sources if not source.own_preset]
    joins = Joins(folder, sources)
    for source in sources:
        if source.kind != "orders":
            joins.settle(source)
    idle = []
    for source in sources:
        if not _try_out(folder, source, joins):
            idle.append(source.path)
            continue
        said = None if source.kind == "orders" else joins.report(source)
        if said and source.kind in ("products", "customers") and joins.rate(source) < POOR:
            result.notes.append(f"{said}, so it is left out.")
            result.unplaced.append(source.tables[0])
            continue
        result.sources.append(source)
        result.joins += [said] if said else []
    for path in sorted(set(idle) - {source.path for source in result.sources}):
        result.notes.append(f"{path}: left out, as it has no rows to use.")
    _name_feeds([source for source in result.sources if source.kind == "returns"])
    return result


def _name_feeds(feeds: list[Found]) -> None:
    """Name each of several after its file, so that a warning says which has a gap."""
    names = ["_".join(dict.fromkeys(["returns", *_feed(feed)])) for feed in feeds]
    if len(set(names)) == len(feeds) > 1:
        for feed, name in zip(feeds, names, strict=True):
            feed.name = name


def _data_files(folder: Path) -> list[str]:
    every = [unit.name for unit in find_files(folder, ".")] if folder.is_dir() else []
    warehouses = {name.partition(_HISTORY)[0] for name in every if f"/{_HISTORY}" in name}
    names = [name for name in every if not name.startswith(("warehouse/", *warehouses))]
    if len(names) > MAX_FILES:
        raise InputError(
            f"{folder}: over the limit of {MAX_FILES:,} data files. Name the folder of exports."
        )
    return names


def _sources(folder: Path, result: Survey) -> list[Found]:
    """The sources, orders first. What belongs to none is noted in the result."""
    by_layout: dict[object, list[Table]] = {}
    for name in _data_files(folder):
        try:
            for table in tables_in(folder, name):
                by_layout.setdefault((table.headers, table.sheet, hint(table)), []).append(table)
        except InputError as error:
            result.notes.append(str(error))
    alike: dict[str, list[Found]] = {}
    for tables in by_layout.values():
        try:
            recognised = recognise(tables)
        except InputError as error:
            result.notes.append(str(error))
            continue
        result.unplaced += [] if recognised else tables[:1]
        for found in (_of_file(source, table) for source in recognised for table in tables):
            shape = (found.kind, found.settings() | {"path": str(Path(found.path).parent)})
            alike.setdefault(repr((shape, _feed(found))), []).append(found)
    groups = (sorted(group, key=lambda found: found.path) for group in alike.values())
    sources = [source for group in groups for source in _together(folder, group)]
    return sorted(sources, key=lambda source: list(COLUMNS).index(source.kind))


def _of_file(source: Found, table: Table) -> Found:
    """The source for one file, with what its name adds."""
    found = replace(deepcopy(source), path=table.name, tables=[table])
    if found.preset:
        return found
    if found.kind == "predictions" and not candidates("model", table.headers):
        found.values["model"] = Path(table.name).name.partition(".")[0]
    if named := presets.named_in(table.folder, table.name, found.kind):
        found.preset, found.title = named
    return found


def _feed(found: Found) -> list[str]:
    """The lasting words of a returns file's name. Each feed is a source of its own, so that the
    others cannot hide a gap in it."""
    words = re.findall(r"[^\W_]+", Path(found.path).stem.lower())
    return [word for word in words if found.kind == "returns" and not _DATE_PART.search(word)]


def _together(folder: Path, group: list[Found]) -> list[Found]:
    """One source with a pattern that tomorrow's export will match too, if it catches no others."""
    names = [found.path for found in group]
    if len(names) == 1 and not _DATE_PART.search(Path(names[0]).name):
        return group
    parent, _, first = commonprefix(names).rpartition("/")  # noqa: RUF071
    start = (f"{parent}/" if parent else "") + _DATE_PART.split(first)[0]
    ending = commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    ending = _DATE_PART.split(ending.rpartition("/")[2])[-1].removeprefix(start)
    pattern = f"{glob.escape(start)}*{glob.escape(ending)}"
    if [unit.name for unit in find_files(folder, pattern)] == names:
        return [replace(group[0], path=pattern, tables=[found.tables[0] for found in group])]
    return group


def _try_out(folder: Path, found: Found, joins: Joins) -> bool:
    """Note what is wrong with a source's rows. False for a platform's file without any."""
    if not found.preset and (unused := _unused(found)):
        found.notes.append(f"{found.path}: columns not mapped: {', '.join(unused)}.")
    try:
        batch = trial(folder, found, shopify_ids=joins.shopify_ids)
    except InputError as error:
        found.problems.append(str(error))
        return True
    if not (batch.rows.height or batch.rejected.height):
        return found.preset is None
    if found.values.get("sku") == "":
        found.notes.append(f"{found.path}: names no line, so each return is of its whole order.")
    if batch.rejected.height:
        total, cause = batch.rejected.height + batch.rows.height, batch.rejected["cause"][0]
        remarks = found.notes if batch.rows.height else found.problems
        remarks.append(
            f"{found.path}: {batch.rejected.height:,} of {total:,} rows cannot be used, "
            f"the first because: {cause}."
        )
    if found.kind == "returns" and not found.preset and not present(batch.rows, *_EVIDENCE):
        found.problems.append(
            f"{found.path}: no column says why a line came back, so few can be labelled too small "
            f'or too large. Name one: columns = {{ reason = "..." }}, or comment or exchange_size.'
        )
    if found.kind == "orders" and (
        gaps := [n for n in ("size", "product_id") if n not in batch.rows]
    ):
        found.notes.append(
            f"{found.path}: no {' or '.join(gaps)}, which recommended sizes and the exchange and "
            "bracket rules need. Name it in `columns`, or give a sku_pattern or a products source."
        )
    if found.kind == "predictions" and not present(batch.rows, "shown", "holdout"):
        found.notes.append(
            f"{found.path}: no shown or holdout, so a run takes it that no shopper saw the advice. "
            "If any did, name both in `columns`, or the worse model may look the better."
        )
    return True


def _unused(found: Found) -> list[str]:
    headers = found.tables[0].headers
    default = statuses.find(found.kind, headers) | layouts.find(found.kind, headers)
    own = {*COLUMNS[found.kind], *USUAL_SEGMENTS} - {*found.columns, *found.values}
    used = {*map(key, (*own, *found.columns.values(), *(headers[at] for at in default.values())))}
    return [header for header in headers if header.strip() and key(header) not in used]
