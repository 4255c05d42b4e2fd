"""Keep text as text in a spreadsheet."""

import polars as pl


def without_formulas() -> pl.Expr:
    """Every text column, with a `'` before whatever a spreadsheet would run. A plain number is
    left as it is."""
    text = pl.col(pl.String)
    is_formula = text.str.contains(r"^[=+\-@\t\r]") & ~text.str.contains(r"^[+-]?\d+(\.\d+)?$")
    return pl.when(is_formula).then("'" + text).otherwise(text).name.keep()
