"""The published tables. Each has a TOML file here, which gives its schema in every target and
its entry in the data dictionary. A column given as `{}` is defined in `_shared.toml`.
A table that is `like` another has its key and its columns, `without` any that it names."""

import tomllib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import polars as pl

# SQL type names that DuckDB and PostgreSQL both know.
TYPES: dict[str, pl.DataType] = {
    "text": pl.String(),
    "boolean": pl.Boolean(),
    "integer": pl.Int32(),
    "bigint": pl.Int64(),
    "double precision": pl.Float64(),
    "date": pl.Date(),
    "timestamptz": pl.Datetime("us", "UTC"),
}


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    doc: str


@dataclass(frozen=True)
class Table:
    name: str
    doc: str
    key: tuple[str, ...]  # unique, and never null
    columns: tuple[Column, ...]

    @cached_property
    def schema(self) -> pl.Schema:
        return pl.Schema({column.name: TYPES[column.type] for column in self.columns})

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with exactly this table's columns and types."""
        if frame.is_empty():
            return pl.DataFrame(schema=self.schema)
        return frame.select(pl.col(name).cast(dtype) for name, dtype in self.schema.items())


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


@cache
def tables() -> dict[str, Table]:
    """Every published table, by name."""
    folder = Path(__file__).parent
    shared = _read(folder / "_shared.toml")
    defined = {path.stem: _read(path) for path in sorted(folder.glob("[!_]*.toml"))}
    for table in defined.values():
        if like := defined.get(table.get("like", "")):
            kept = {k: v for k, v in like["columns"].items() if k not in table.get("without", ())}
            table |= {"key": like["key"], "columns": kept}
    return {
        name: Table(
            name,
            table["doc"],
            tuple(table["key"]),
            tuple(
                Column(column, **(shared.get(column, {}) | own))
                for column, own in table["columns"].items()
            ),
        )
        for name, table in defined.items()
    }
