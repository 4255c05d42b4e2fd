"""Run a preset's query on a report's raw rows."""

from functools import cache

import duckdb
import polars as pl

from fitpipe.core.database import connect, select
from fitpipe.core.errors import InputError
from fitpipe.core.settings.presets import Export
from fitpipe.sources import values
from fitpipe.sources.reading import CAUSE, ROW, UNIT, key

# These speak of the query alone. Other errors may quote a value, which may be private.
_OF_THE_QUERY = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException)


def wanted(export: Export) -> dict[str, str]:
    """The headers to read, under names that no input column has."""
    return {f":{export.title}:{header}": header for header in (*export.needs, *export.reads)}


def is_in(export: Export, raw: pl.DataFrame) -> bool:
    return next(iter(wanted(export))) in raw


def apply(
    export: Export, raw: pl.DataFrame, headers: dict[str, str], kept: set[str]
) -> pl.DataFrame:
    """The query's rows, beside the other columns of their raw rows. `kept` ones override it."""
    raw = _filled_down(export, raw, wanted(export) | headers)
    made = _run(export, raw)
    others = raw.drop(*wanted(export), *set(made.columns) - kept - {UNIT, ROW}, strict=False)
    made = made.drop(kept, strict=False)
    rows = made.join(others, on=[UNIT, ROW], how="left")
    if CAUSE in raw:
        broken = raw.select(UNIT, ROW, CAUSE).drop_nulls(CAUSE)
        rows = pl.concat([rows, broken.join(rows, on=[UNIT, ROW], how="anti")], how="diagonal")
    return rows.sort(UNIT, ROW, *made.drop(UNIT, ROW).columns)


def _filled_down(export: Export, raw: pl.DataFrame, headers: dict[str, str]) -> pl.DataFrame:
    if not (fields := export.order_fields):
        return raw
    of_line = tuple(map(key, fields.line_headers))
    order = next((name for name, header in headers.items() if header == fields.order), "")
    if order not in raw:
        raise _faulty(export, "order_fields.order must be one of the headers that it needs")
    names = [n for n in raw.columns if n in headers and not key(headers[n]).startswith(of_line)]
    text = raw.with_columns(values.distinctly(raw[name], lambda text: text) for name in names)
    first = pl.col(names).drop_nulls().first().over(UNIT, order)
    return text.with_columns(pl.when(pl.col(order).is_not_null()).then(first))


@cache
def _database() -> duckdb.DuckDBPyConnection:
    # A source is read again only when its files or settings change, so a query may read no other.
    return connect(enable_external_access="false")


def _run(export: Export, raw: pl.DataFrame) -> pl.DataFrame:
    def text(name: str) -> pl.Expr:
        if name not in raw:
            return pl.lit(None, pl.String)
        column = raw[name]
        if column.dtype.is_nested():
            return pl.struct(v=name).struct.json_encode().str.json_path_match("$.v")
        return values.clean(pl.lit(values.as_string(column)))

    texts = {header: text(name) for name, header in wanted(export).items()}
    table = raw.select(unit=UNIT, row=ROW, **texts)
    try:
        with _database().cursor() as cursor:
            made = select(cursor, export.query, None, {"raw": table})
    except (duckdb.Error, pl.exceptions.ComputeError) as error:
        if isinstance(error, (*_OF_THE_QUERY, duckdb.PermissionException)):
            raise _faulty(export, str(error).partition("\n")[0].rstrip(".!")) from None
        raise _faulty(export, "its query fails on a value. Use try_cast in place of cast") from None
    if not {"unit", "row"} <= set(made.columns):
        raise _faulty(export, 'its query must select unit and "row"')
    return made.rename({"unit": UNIT, "row": ROW})


def _faulty(export: Export, problem: str) -> InputError:
    return InputError(f"The preset for the {export.title}: {problem}.")
