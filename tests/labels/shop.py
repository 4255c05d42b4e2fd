"""Small orders for label tests. A line names only the columns that matter."""

from datetime import date

import polars as pl

from fitpipe.core.rows import internal_name
from fitpipe.core.settings.labels import Labels
from fitpipe.labels import label_lines

HORIZON = date(2026, 6, 1)


def march(day):
    return date(2026, 3, day)


def line(*returns, **columns):
    """An order line. Each return is a reason, or a dict of a return's columns."""
    usual = {"order_key": 0, "product_id": "1", "channel": "web", "ordered_on": march(1)}
    rows = [back if isinstance(back, dict) else {"reason": back} for back in returns]
    return usual | columns, rows


def label(*lines, horizons=None, text=pl.String, **settings):
    orders = pl.DataFrame([columns for columns, _ in lines], infer_schema_length=None)
    rows = [
        {"line_key": place, "returned_on": march(10)} | back
        for place, (_, returns) in enumerate(lines)
        for back in returns
    ]
    keys = {"line_key": pl.UInt32, "returned_on": pl.Date}
    returns = pl.DataFrame(rows, infer_schema_length=None) if rows else pl.DataFrame(schema=keys)
    return label_lines(
        orders.rename(
            lambda name: name if name in ("order_key", "is_doubtful") else internal_name(name)
        )
        .with_row_index("line_key")
        .with_columns(
            pl.col(pl.String).exclude("^.*_id$").cast(text), pl.col("product_id").cast(pl.String)
        ),
        returns.cast(keys).cast({pl.String: text}),
        Labels(**settings),
        horizons or {"web": HORIZON},
    )


def first(*lines, **settings):
    """The outcome for the first line."""
    return label(*lines, **settings).lines.row(0, named=True)
