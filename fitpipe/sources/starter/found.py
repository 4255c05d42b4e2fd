"""A source that `init` proposes, and a trial reading of it."""

import json
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from fitpipe.core.frames import stack
from fitpipe.core.inputs import Batch, Kind
from fitpipe.core.settings import validate
from fitpipe.core.settings.presets import Preset
from fitpipe.sources.read import read_units
from fitpipe.sources.starter.tables import Table
from fitpipe.sources.units import list_units

MOST_ROWS = 2_000_000
Setting = str | dict[str, str]


@dataclass
class Found:
    """A source that a file, or several alike, would make."""

    kind: Kind
    path: str
    title: str
    tables: list[Table] = field(default_factory=list)
    name: str = ""
    sheet: str | None = None
    preset: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    id_prefix: str = ""
    sku_pattern: str | None = None
    own_preset: str | None = None  # the text of the file that `preset` names, if `init` writes it
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def settings(self) -> dict[str, Setting]:
        names = ("path", "sheet", "preset", "columns", "values", "id_prefix", "sku_pattern")
        return {name: getattr(self, name) for name in ("name", *names) if getattr(self, name)}


def trial(folder: Path, found: Found, *, shopify_ids: bool = False) -> Batch:
    """The source's rows as a run would read them, up to about `MOST_ROWS`."""
    given = {**found.settings(), "shopify_ids": shopify_ids}
    if found.own_preset:
        del given["preset"]
    kinds = ("orders", "returns", "predictions", found.kind)
    settings = validate({"sources": dict.fromkeys(kinds, given)}, folder)
    source = getattr(settings.sources, found.kind)[0]
    if found.own_preset:
        preset = Preset.model_validate(tomllib.loads(found.own_preset))
        source = source.model_copy(update={"preset": preset})
    rows: list[pl.DataFrame] = []
    rejected: list[pl.DataFrame] = []
    for batch in read_units(source, list_units(source, settings), settings):
        rows.append(batch.rows)
        rejected.append(batch.rejected)
        if sum(map(len, rows)) >= MOST_ROWS:
            break
    return Batch(stack(rows), stack(rejected))


def as_toml(value: Setting | list[str]) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name} = {as_toml(text)}" for name, text in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
