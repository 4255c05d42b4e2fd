"""The typed rows of each kind of source, with every column that the kind may have."""

from functools import cache

import polars as pl

from fitpipe.core.facts import attribute
from fitpipe.core.inputs import COLUMNS, Kind, Type

_TIME = pl.Datetime("us")
_DTYPES: dict[Type, pl.DataType] = {
    Type.ID: pl.String(),
    Type.TEXT: pl.String(),
    Type.FLAG: pl.Boolean(),
    Type.DAYS: pl.Int32(),
    Type.PROBABILITY: pl.Float32(),
    Type.CLASS: pl.UInt8(),
    Type.MOMENT: _TIME,
    Type.VERSION: _TIME,
}


@cache
def schema_of(kind: Kind) -> dict[str, pl.DataType]:
    """The kind's columns as `sources` hands them on."""
    types = COLUMNS[kind].items()
    days = (name for name, read_as in types if read_as in (Type.DAY, Type.MOMENT))
    return {
        **{name: _DTYPES[read_as] for name, read_as in types if read_as is not Type.DAY},
        **{name.removesuffix("_at") + "_on": pl.Date() for name in days},
    }


def complete(rows: pl.DataFrame, kind: Kind, **more: pl.DataType) -> pl.DataFrame:
    """The rows with null in each column that they lack, of the kind's and of `more`."""
    lacking = {name: dtype for name, dtype in (schema_of(kind) | more).items() if name not in rows}
    if not rows.width:
        return pl.DataFrame(schema=lacking)
    return rows.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in lacking.items())


def internal_name(column: str) -> str:
    """What a column that settings name is called on a line. A shop's own becomes an attribute."""
    is_usual = column in schema_of("orders") or column in ("category", "updated_on", "unit")
    return column if is_usual else attribute(column)
