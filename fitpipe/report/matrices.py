"""The result of `fitpipe matrix`, in each of its formats."""

import polars as pl

from fitpipe.core.settings.scoring import Costs
from fitpipe.core.spreadsheets import without_formulas
from fitpipe.report.figures import count, number, percent, segment_name
from fitpipe.report.model_summary import MatrixSet, Standing


def standing_of(
    name: str,
    cells: pl.DataFrame,
    classes: pl.DataFrame,
    segments: pl.DataFrame,
    weak: pl.DataFrame,
) -> Standing:
    """A labelled table, in the form that the terminal and the report take."""
    present = segments.slice(1).filter(pl.col("lines") > 0)
    return Standing(
        name,
        MatrixSet(cells, classes, segments, Costs().matrix()),
        list(weak.iter_rows(named=True)),
        segment_count=present.height,
        thin_count=int(present["is_sparse"].sum()),
    )


def print_matrices(standing: Standing, positive: str | None) -> None:
    """The overall matrix in full, then a line for each segment, then the weak ones."""
    from fitpipe.report import sentences
    from fitpipe.report.terminal import console, print_lines, print_matrix, print_table

    out, matrices = console(), standing.matrices
    assert matrices
    title = f"{count(matrices.figures['lines'])} lines"
    print_matrix(out, f"{title}, positive class {positive}" if positive else title, matrices)
    if not standing.segment_count:
        return
    headers = ["segment", "lines", *(f"recall {name}" for name in matrices.names)]
    recalls = matrices.classes["recall"].reshape((-1, matrices.size)).to_list()
    rows = [
        [
            segment_name(row) + (" (thin)" if row["is_sparse"] else ""),
            count(row["lines"]),
            *map(percent, [*own, row["accuracy"], row["baseline_accuracy"]]),
        ]
        for row, own in zip(matrices.segments.iter_rows(named=True), recalls, strict=True)
    ]
    out.print()
    print_table(out, [*headers, "accuracy", "baseline"], rows[1:])
    weak = [
        [
            *(segment_name(row), row["class"], count(row["support"])),
            *(percent(row["recall"]), percent(row["rest_recall"]), number(row["excess_cost"], 0)),
        ]
        for row in standing.weak
    ]
    if weak:
        headers = ["weak segment", "class", "lines", "recall", "elsewhere", "excess cost"]
        print_table(out, headers, weak, text_columns=2)
    print_lines(out, sentences.weakest(standing))


def as_csv(cells: pl.DataFrame, classes: pl.DataFrame, segments: pl.DataFrame) -> str:
    """One row for each segment and actual class: its row of the matrix, then its metrics."""
    size = classes.height // segments.height
    names = [f"predicted={name}" for name in classes["class"].head(size)]
    grid = cells["lines"].reshape((-1, size)).arr.to_struct(names).struct.unnest()
    keys = ("dimension", "segment", "subsegment")
    repeated = segments.drop(*keys, "recall", "precision", "f1", strict=False)
    rows = pl.concat(
        [
            classes.select(*keys, actual="class"),
            grid,
            classes.drop(*keys, "class", "class_order"),
            repeated[pl.int_range(classes.height, eager=True) // size],
        ],
        how="horizontal",
    )
    return rows.with_columns(without_formulas()).write_csv()
