"""The areas that each line's returns name, and which way each one failed."""

import polars as pl
from polars import col

from fitpipe.core.classes import TOO_LARGE, TOO_SMALL
from fitpipe.core.frames import per_value
from fitpipe.labels.areas import SEVERAL, area_name
from fitpipe.labels.returns import ParsedReturns

# Where an area was named, most trusted first.
_COLUMN, _REASON, _COMMENT = range(3)
_STATED = col("meaning").replace_strict(
    {"too_small": TOO_SMALL, "too_large": TOO_LARGE}, default=None, return_dtype=pl.UInt8
)


def mentions(parsed: ParsedReturns) -> pl.DataFrame:
    """line_key, area, direction (null if not stated) and origin."""
    parts = {
        _REASON: parsed.returns.drop_nulls("area").select("line_key", "area", direction=_STATED),
        _COMMENT: parsed.comments.select("line_key", "area", "direction"),
    }
    if parsed.returns["body_area"].count():
        parts[_COLUMN] = _listed(parsed.returns.drop_nulls("body_area"))
    return pl.concat(
        part.with_columns(origin=pl.lit(origin, pl.UInt8)) for origin, part in parts.items()
    ).drop_nulls("area")


def _listed(returns: pl.DataFrame) -> pl.DataFrame:
    """The areas in the body_area column, which may list several."""
    areas = col("body_area").str.replace_all(" (?:and|und) ", ",").str.extract_all("[^,;|/+&]+")
    listed = returns.select("line_key", area=areas, direction=_STATED).explode("area")
    return listed.with_columns(per_value(listed["area"], area_name).cast(pl.String))


def area_directions(named: pl.DataFrame) -> pl.DataFrame:
    """line_key, area, direction. An area with no direction of its own takes its line's label."""
    trust = pl.when(col("direction").is_null()).then(_COMMENT + 1).otherwise("origin")
    directed = named.with_columns(col("direction").fill_null(col("label")), trust=trust)
    return (
        _most_trusted(directed.drop_nulls("direction"), "trust", ["line_key", "area"], "direction")
        .filter("is_agreed")
        .select("line_key", "area", "direction")
        .sort("line_key", "area")
    )


def failed_area(named: pl.DataFrame) -> pl.DataFrame:
    """line_key, body_area. An area that failed the other way does not explain the line's label."""
    explains = (col("direction") == col("label")).fill_null(True)
    areas = _most_trusted(named.filter(explains), "origin", ["line_key"], "area")
    one = pl.when("is_agreed").then("area").otherwise(pl.lit(SEVERAL))
    return areas.select("line_key", body_area=one)


def _most_trusted(named: pl.DataFrame, rank: str, key: list[str], value: str) -> pl.DataFrame:
    """For each key, a value from its rows of lowest rank, and whether they all agree on it."""
    return (
        named.filter(col(rank) == col(rank).min().over(key))
        .group_by(key)
        .agg(col(value).first(), is_agreed=col(value).n_unique() == 1)
    )
