"""Hand a month's lines and returns to the rules."""

import polars as pl

from fitpipe.labels import Labelled, label_lines
from fitpipe.matching.events import Returns
from fitpipe.matching.scope import Horizons, Scope


def apply_rules(
    scope: Scope,
    lines: pl.DataFrame,
    returns: Returns,
    horizons: Horizons,
    reorders: pl.DataFrame | None = None,
) -> Labelled:
    lines = lines.with_columns(
        order_key=pl.col("line_key").first().over("order_id"),
        is_doubtful=pl.col("line_key").is_in(returns.doubtful.implode()),
    )
    return label_lines(lines, returns.rows, scope.method.labels, horizons, reorders, scope.holds)
