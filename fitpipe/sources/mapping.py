"""From a source's own headers to the input columns, by its settings and its preset."""

from collections.abc import Sequence
from difflib import get_close_matches

import polars as pl

from fitpipe.core.errors import InputError
from fitpipe.core.inputs import COLUMNS, DESCRIBES_LINES, Type
from fitpipe.core.settings import Settings, Source
from fitpipe.core.settings.presets import Export
from fitpipe.core.settings.sources import BACKFILL_FILE
from fitpipe.sources import columns, garments, layouts, statuses, values
from fitpipe.sources.presets import export_query, lacking
from fitpipe.sources.reading import CAUSE, ROW, UNIT, Options, key

# Columns that say how to read a row, and go no further.
_SIGNS = {"orders": ("status", layouts.PARENT), "returns": ("status",)}
_INSTEAD = {
    "line_id": "A sku will do in place of line_id.",
    "predicted": "A recommended_size, or the three probabilities, will do in place of predicted.",
}


class Mapping:
    """`values` win over `columns`, those over the preset, and that over a header's own name."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self._source, self.exports = source, source.preset.exports(source.kind)
        self.options = Options(source.encoding, source.sheet, f"[sources.{source.kind}]")
        extra = settings.extra_columns() if source.kind in DESCRIBES_LINES else []
        self._used = list(dict.fromkeys([*COLUMNS[source.kind], *extra]))
        names = (*garments.NAMES.get(source.kind, ()), *_SIGNS.get(source.kind, ()))
        self._known = [*self._used, *(name for name in names if name not in self._used)]
        # A header that happens to be called "Variant" may mean anything, so those must be named.
        self._headers = {
            name: source.columns.get(name, name)
            for name in self._known
            if name not in source.values and (name in self._used or name in source.columns)
        }
        needs = (header for export in self.exports for header in export.needs + export.reads)
        self.keys = frozenset(map(key, (*self._headers.values(), *needs)))
        types = COLUMNS[source.kind]
        self.few = {n for n in self._used if types.get(n, Type.TEXT) in (Type.TEXT, Type.CLASS)} - {
            "comment"
        }
        self._chosen: dict[tuple[str, ...], dict[str, int]] = {}
        self._refuse_misspelt()

    def choose(self, file: str, headers: Sequence[str]) -> dict[str, int]:
        """The position of each column to read."""
        if tuple(headers) not in self._chosen:
            self._chosen[tuple(headers)] = self._choose(file, headers)
        return self._chosen[tuple(headers)]

    def _choose(self, file: str, headers: Sequence[str]) -> dict[str, int]:
        source = self._source
        chosen = columns.match(headers, self._headers, file)
        if absent := [n for n in source.columns if n in self._headers and n not in chosen]:
            problem = f'no column "{source.columns[absent[0]]}", which is named for {absent[0]}'
            raise self._lacking(file, problem, headers, absent)
        if self.exports:
            return chosen | columns.match(
                headers, export_query.wanted(self._export(file, headers)), file
            )
        if missing := columns.lacking(source.kind, {*chosen, *source.values} if chosen else ()):
            raise self._lacking(file, f"no column for {', '.join(missing)}", headers, missing)
        return statuses.find(source.kind, headers) | layouts.find(source.kind, headers) | chosen

    def apply(self, raw: pl.DataFrame) -> pl.DataFrame:
        """Raw rows under the input columns' names, still untyped."""
        source = self._source
        raw = values.plain(raw)
        for export in self.exports:
            if export_query.is_in(export, raw):
                made = export_query.apply(export, raw, self._headers, set(source.columns))
                raw = self._filled(export, made)
                break
        raw = statuses.flagged(raw, source.kind, source.preset.statuses)
        raw = raw.with_columns(**{name: pl.lit(value) for name, value in source.values.items()})
        if (codes := source.preset.reasons) and "reason" in raw:
            words = values.distinctly(raw["reason"], lambda code: values.whole(code).replace(codes))
            raw = raw.with_columns(words)
        raw = layouts.merged(garments.described(raw, source))
        return raw.select(name for name in (UNIT, ROW, CAUSE, *self._used) if name in raw)

    def _filled(self, export: Export, rows: pl.DataFrame) -> pl.DataFrame:
        """Without the optional columns that this export turns out not to have."""
        if missing := columns.lacking(export.kind, {*rows.columns, *self._source.values}):
            raise InputError(
                f"{self._source.preset.name}: the query for the {export.title} gives no "
                f"{', '.join(missing)}. Select it there, or name it in the source's `columns`."
            )
        needed = {n for need in columns.NEEDS[self._source.kind] for option in need for n in option}
        return rows.select(c for c in rows if c.count() or c.name in (UNIT, ROW, *needed))

    def _export(self, file: str, headers: Sequence[str]) -> Export:
        for export in self.exports:
            if not lacking(export, headers):
                return export
        nearest = min(
            self.exports, key=lambda export: len(lacking(export, headers)) / len(export.needs)
        )
        raise InputError(
            f'{file}: preset = "{self._source.preset.name}" does not know this file. '
            f"For the {nearest.title} it lacks {', '.join(lacking(nearest, headers))}. "
            f"Found: {columns.listing(headers, self.keys)}.\n"
            "Export it again with those columns, or remove the preset and name its `columns`."
        )

    def _lacking(
        self, file: str, problem: str, headers: Sequence[str], names: list[str]
    ) -> InputError:
        example = ", ".join(f'{name} = "..."' for name in names)
        remedy = f"Name it in fitpipe.toml: [sources.{self._source.kind}] columns = {{ {example} }}"
        instead = [_INSTEAD[name] for name in names if name in _INSTEAD]
        if self._source.name == BACKFILL_FILE:
            remedy = (
                "A backfill's file is read without the settings' columns, so rename its header."
            )
        elif "model" in names:
            instead.append('For one model, give its name instead: values = { model = "v1" }')
        found = f"{file}: {problem}. Found: {columns.listing(headers, self.keys)}."
        return InputError("\n".join([found, remedy, *instead]))

    def _refuse_misspelt(self) -> None:
        """Orders may name a segment column that is not in use today. Other names must be known."""
        source = self._source
        for setting, names in (("columns", source.columns), ("values", source.values)):
            for name in (name for name in names if name not in self._known):
                near = get_close_matches(name, self._known, 1, cutoff=0.8)
                if source.kind not in DESCRIBES_LINES or set(near) & set(COLUMNS[source.kind]):
                    raise InputError(
                        f"[sources.{source.kind}] {setting}: {name} is no input column. "
                        f"Use {near[0] if near else 'one of ' + ', '.join(self._known)}."
                    )
