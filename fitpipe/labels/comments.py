"""What a customer's comment says about fit."""

import polars as pl
from polars import col

from fitpipe.core.classes import CLASSES
from fitpipe.core.settings.labels import Labels
from fitpipe.labels.areas import area_meant
from fitpipe.labels.grammar import PASSAGE, REMARK, SHARED_TOO, STATEMENTS
from fitpipe.labels.tags import tagged


def read_comments(comments: pl.Series, settings: Labels) -> pl.DataFrame:
    """One row per statement and area: row (a position in `comments`), direction, area or null."""
    given = comments.cast(pl.String).to_frame("text").with_row_index("row").drop_nulls()
    if given.is_empty():
        return pl.DataFrame(schema={"row": pl.UInt32, "direction": pl.UInt8, "area": pl.String})
    said = statements(tagged(given.group_by("text").agg("row"), settings.phrases).drop("text"))
    complaints = said.explode("row").filter(~col("is_remark").all().over("row"))
    return complaints.select("row", "direction", "area")


def statements(texts: pl.DataFrame) -> pl.DataFrame:
    """One row per statement and area in the texts' `tags`, with direction, is_remark and area."""
    tags = col("tags").str.replace_all(SHARED_TOO, "${1} TOO ${2}")
    passages = texts.with_columns(passage=tags.str.extract_all(PASSAGE)).drop("tags")
    passages = passages.explode("passage")
    return passages.join(_meanings(passages["passage"].unique()), on="passage").drop("passage")


def named_areas(tags: pl.Expr) -> pl.Expr:
    """The list of areas that the tags name."""
    name = pl.element().str.strip_prefix("AREA_").str.to_lowercase()
    return tags.str.extract_all("AREA_[A-Z]+").list.eval(name)


def _meanings(passages: pl.Series) -> pl.DataFrame:
    """passage, direction, is_remark, area: the passages that state something."""
    passage = col("passage")
    direction = pl.coalesce(
        pl.when(passage.str.contains(f"^(?:{pattern})$")).then(CLASSES.index(way))
        for way, pattern in STATEMENTS.items()
    )
    return (
        passages.to_frame()
        .with_columns(direction=direction.cast(pl.UInt8), is_remark=passage.str.contains(REMARK))
        .drop_nulls()
        .with_columns(area=named_areas(passage))
        .explode("area", empty_as_null=True)
        .with_columns(area=area_meant(col("area"), passage.str.contains("LENGTH_TOO")))
    )
