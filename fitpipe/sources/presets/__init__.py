"""Platforms' exports as ordinary sources. Each built-in preset is a TOML file here.

A preset has an `export` for each report that it knows: the headers that the report `needs`, those
it also `reads`, and a `query` from them to the input columns. The query sees a table `raw` of
text, with a `unit` and a `row` that it passes on.
"""

from collections.abc import Sequence
from pathlib import Path

from fitpipe.core.errors import InputError
from fitpipe.core.inputs import Kind
from fitpipe.core.settings.presets import Export, Preset, built_in, load_preset
from fitpipe.sources.reading import key


def available(folder: Path) -> dict[str, Preset]:
    """The folder's own `*.preset.toml` and the built-in presets, as `preset` would name them."""
    own = sorted(file.name for file in folder.glob("*.preset.toml"))
    try:
        return {name: load_preset(name, folder) for name in (*own, *built_in())}
    except ValueError as error:
        raise InputError(f"{error}.") from None


def recognise(folder: Path, headers: Sequence[str]) -> list[tuple[str, Kind, str]]:
    """The preset, kind and title of each report that a file is, by the first preset to know it."""
    for name, preset in available(folder).items():
        if exports := [export for export in preset.export if _describes(export, headers)]:
            return [(name, export.kind, export.title) for export in exports]
    return []


def named_in(folder: Path, file_name: str, kind: Kind) -> tuple[str, str] | None:
    """The preset that a file's path names, and its title."""
    for name, preset in available(folder).items():
        if (named := preset.named) and named.kind == kind and key(named.word) in key(file_name):
            return name, named.title
    return None


def lacking(export: Export, headers: Sequence[str]) -> list[str]:
    found = set(map(key, headers))
    return [header for header in export.needs if key(header) not in found]


def _describes(export: Export, headers: Sequence[str]) -> bool:
    if export.signs:
        return any(set(sign) <= set(headers) for sign in export.signs)
    return not lacking(export, headers)
