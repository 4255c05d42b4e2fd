import polars as pl

from fitpipe.core.settings.labels import Labels
from fitpipe.labels.size_range import FEWEST_LINES, with_range_gaps

# Product, size, label and right size. `short` sells S to L, and `rare` is judged by its category.
CASES = {
    "too small in the product's largest": (("short", "L", "too_small", None), True),
    "too large in its smallest": (("short", "S", "too_large", None), True),
    "too large in its largest": (("short", "L", "too_large", None), False),
    "exchanged for a larger one": (("short", "L", "too_small", "XL"), False),
    "kept in its largest": (("short", "L", "fit", None), False),
    "a rare product may have unordered sizes": (("rare", "L", "too_small", None), False),
    "too small in the category's largest": ((None, "XXL", "too_small", None), True),
    "a size that compares with no other": (("rare", "One size", "too_small", None), False),
    "no size": (("short", None, "too_small", None), False),
}


def test_a_gap_is_a_misfit_with_no_further_size():
    rows = [row for row, _ in CASES.values()] + [("short", "M", "fit", "M")] * FEWEST_LINES
    lines = pl.DataFrame(rows, ["product_id", "size", "label", "right_size"], orient="row")
    lines = lines.with_row_index("line_key").with_columns(category=pl.lit(None, pl.String))
    found = dict(zip(CASES, with_range_gaps(lines, Labels())["is_range_gap"], strict=False))
    assert found == {name: is_gap for name, (_, is_gap) in CASES.items()}
