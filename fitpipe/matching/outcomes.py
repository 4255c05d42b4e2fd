"""What becomes of each input row: deduplicate, and count the outcomes."""

from collections.abc import Sequence

import polars as pl
from polars import col

from fitpipe.core.errors import InputError
from fitpipe.matching.scope import Scope

# `superseded`: a later row has its key and says something else, and neither has `updated_at`.
# A row that is joined to several lines has the first of its outcomes.
OUTCOME = pl.Enum(["used", "superseded", "duplicate", "after_as_of", "unmatched"])
USED, SUPERSEDED, DUPLICATE, AFTER_AS_OF, UNMATCHED = (
    pl.lit(name, OUTCOME).alias("outcome") for name in OUTCOME.categories
)
IS_USED = col("outcome") == USED
IS_LATEST = (col("outcome") != SUPERSEDED) & (col("outcome") != DUPLICATE)
_CONTENT = pl.exclude("row", "line_key", "rank", "source", "outcome", "^_.*$")

Columns = Sequence[str | pl.Expr]


def deduplicate(
    scope: Scope,
    rows: pl.DataFrame,
    key: Columns,
    latest_by: Columns = ("updated_at",),
    then_by: Columns = (),
    content: pl.Expr = _CONTENT,
) -> pl.DataFrame:
    """The rows in their order, with a new `outcome` for all but the latest of each key.

    The latest is the last by `latest_by`, then by export, then by `then_by`, then in its file.
    """
    keys = rows.select(_numbered(key))
    filled = [column for column in keys if column.count()] or [keys.to_series()]
    # Equal keys have equal hashes, so this only narrows the search.
    hashes = pl.DataFrame(filled).hash_rows() if len(filled) > 1 else filled[0]
    if hashes.n_unique() == rows.height:
        return rows
    rows = rows.with_row_index("_position")
    contested = (
        rows.select(
            "_position",
            "rank",
            "source",
            "updated_at",
            *_numbered(then_by, "_then"),
            _key=keys.to_struct(),
            _version=pl.struct(_numbered(latest_by)),
            _content=pl.struct(content).hash(),
        )
        .filter(hashes.is_duplicated())
        .sort("_version", "rank", "^_then.*$", "_position")
    )
    latest = contested.unique("_key", keep="last")
    lost = contested.join(latest, on="_key", suffix="_latest").filter(
        col("_position") != col("_position_latest")
    )
    conflicts = col("updated_at").is_null() & (col("_version") == col("_version_latest"))
    conflicts &= col("_content") != col("_content_latest")
    _require_newer(scope, lost.filter(conflicts, source=col("source_latest")))
    outcomes = lost.select("_position", pl.when(conflicts).then(SUPERSEDED).otherwise(DUPLICATE))
    return rows.update(outcomes, on="_position", maintain_order="left").drop("_position")


def _numbered(columns: Columns, prefix: str = "_") -> list[pl.Expr]:
    named = (col(column) if isinstance(column, str) else column for column in columns)
    return [column.alias(f"{prefix}{number}") for number, column in enumerate(named)]


def _require_newer(scope: Scope, conflicts: pl.DataFrame) -> None:
    """Stop where two files of a source disagree and nothing shows which is newer."""
    pairs = conflicts.filter(col("rank") != col("rank_latest")).select("rank", "rank_latest")
    for lost, won in sorted(pairs.unique().rows()):
        (source, older), (_, newer) = scope.catalog.exports[lost], scope.catalog.exports[won]
        if not newer.surely_replaces(older):
            raise InputError(
                f"Source {source}: {older.name} and {newer.name} have rows with the same ids that "
                "differ, and nothing shows which file is newer.\nRemove the older file, or put the "
                "date of each export in its name, as in export_2026-03-31.csv, or give the rows "
                "updated_at. Files of different shops need a source each, with its own id_prefix."
            )


def row_days(rows: pl.DataFrame, day: str | None) -> pl.DataFrame:
    """Input rows by source, own date and outcome. A join may have repeated a `row`."""
    if "row" in rows and rows["row"].n_unique() < rows.height:
        rows = rows.sort("outcome").unique("row", keep="first")
    counted = rows.group_by("source", "outcome", *filter(None, [day])).len("rows")
    return counted.select(
        col("source").cast(pl.String),
        (col(day) if day else pl.lit(None, pl.Date)).alias("day"),
        col("outcome").cast(pl.String),
        col("rows").cast(pl.Int64),
    )
