"""A first `fitpipe.toml`, for the exports that a folder already holds."""

from dataclasses import dataclass
from pathlib import Path
from string import Template
from textwrap import shorten

from fitpipe.core.inputs import Kind
from fitpipe.sources import columns
from fitpipe.sources.starter.found import Found, as_toml
from fitpipe.sources.starter.recognise import hint
from fitpipe.sources.starter.survey import survey
from fitpipe.sources.starter.tables import Table, known_keys

REQUIRED: tuple[Kind, ...] = ("orders", "returns")


@dataclass(frozen=True)
class Starter:
    text: str
    presets: dict[str, str]  # the text of each file that the settings name, by its name
    recognised: list[str]
    joins: list[str]
    to_do: list[str]  # what the user must settle before a run
    notes: list[str]


def starter(folder: Path) -> Starter:
    """The settings, and what became of each file."""
    seen = survey(folder)
    found, kinds = seen.sources, [source.kind for source in seen.sources]
    to_do = [problem for source in found for problem in source.problems]
    notes = [note for source in found for note in source.notes] + seen.notes
    tables = [_table(source, kinds.count(source.kind)) for source in found]
    missing = [kind for kind in REQUIRED if kind not in kinds]
    for kind in missing:
        tables.append(_table(Found(kind, f"{kind}.csv", kind), 1))
        to_do.append(f"Found no {kind}. Set the path under [sources.{kind}].")
    if "predictions" not in kinds:
        tables.append(_commented('[sources.predictions]\npath = "predictions.csv"'))
        notes.append("Found no predictions. Add [sources.predictions] to judge a model of yours.")
    for table in seen.unplaced:
        tables.append(_template(table, hint(table) or next(iter(missing), "orders")))
        notes.append(f"{table.name}: not recognised. Found: {shorten(_listing(table), 150)}.")
    template = Template((Path(__file__).parent / "template.toml").read_text("utf-8"))
    return Starter(
        template.safe_substitute(sources="\n".join(tables)),
        {str(source.preset): source.own_preset for source in found if source.own_preset},
        [f"{source.path}: {source.title}" for source in found],
        seen.joins,
        to_do,
        notes,
    )


def _table(source: Found, of_its_kind: int) -> str:
    name = f"[sources.{source.kind}]"
    lines = [name if of_its_kind == 1 else f"[{name}]"]
    lines += [f"{setting} = {as_toml(value)}" for setting, value in source.settings().items()]
    return "\n".join(lines) + "\n" + _commented(*source.problems, *source.notes)


def _template(table: Table, kind: Kind) -> str:
    """A source to fill in from the file's own headers."""
    blanks = dict.fromkeys(columns.lacking(kind, ()), "...")
    source = Found(kind, table.name, kind, sheet=table.sheet, columns=blanks)
    advice = f"To use {table.name}, choose its kind and fill in from: {_listing(table)}"
    return _commented(advice, _table(source, 1))


def _listing(table: Table) -> str:
    return columns.listing(table.headers, known_keys(table.folder))


def _commented(*texts: str) -> str:
    lines = (line for text in texts for line in text.splitlines())
    return "".join(f"# {''.join(filter(str.isprintable, line))}\n" for line in lines)
