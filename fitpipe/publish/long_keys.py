"""PostgreSQL refuses a row whose key takes more than 2,704 bytes."""

import polars as pl

from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.tables import Table

# No key has more than five columns of free text.
MOST_BYTES = 500


def with_short_keys(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Each longer key value becomes its start and a fingerprint, the same in every table."""
    for name in (name for name in table.key if rows.schema[name] == pl.String):
        long = rows[name].filter(rows[name].str.len_bytes() > MOST_BYTES).unique()
        if len(long):
            short = {text: f"{text[:100]}... {fingerprint(text)}" for text in long}
            rows = rows.with_columns(pl.col(name).replace(short))
    return rows
