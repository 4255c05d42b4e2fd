"""One matrix and its metrics, in a terminal."""

from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from fitpipe.report import sentences
from fitpipe.report.figures import count, interval, number, percent, printable
from fitpipe.report.model_summary import MatrixSet


def console(**options: Any) -> Console:
    """Standard output, where `[red]` in a brand's name is only text."""
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True, **options)


def print_lines(out: Console, *lines: str, style: str | None = None) -> None:
    """Each on a line of its own, and nothing for an empty one."""
    for line in filter(None, lines):
        out.print(printable(line), style=style)


def print_table(
    out: Console, headers: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1
) -> None:
    """Figures are never cut short: a table wider than the terminal runs past its edge."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, header in enumerate(headers):
        table.add_column(printable(header), justify="left" if position < text_columns else "right")
    for row in rows:
        table.add_row(*map(printable, row))
    table.width = out.measure(table, options=out.options.update_width(10**6)).maximum
    out.print(table, crop=False)
    out.print()


def print_grid(out: Console, matrices: MatrixSet, with_recall: bool = False) -> None:
    """The counts and their totals."""
    names, totals = matrices.names, [row["predicted_lines"] for row in matrices.per_class]
    named = zip([*names, "total"], [*matrices.grid, totals], strict=True)
    rows = [[name, *map(count, row), count(sum(row))] for name, row in named]
    for cells, row in zip(rows, matrices.per_class if with_recall else (), strict=False):
        cells.append(percent(row["recall"]))
    corner = "actual (rows) by predicted (columns)"
    print_table(out, [corner, *names, "total", *["recall"] * with_recall], rows)


def print_matrix(out: Console, title: str, matrices: MatrixSet, beside_recall: str = "") -> None:
    """The matrix, recall for each class, what they say, and then the figures behind that."""
    print_lines(out, title, style="bold")
    print_grid(out, matrices)
    rows = [
        [
            row["class"],
            percent(row["recall"]),
            interval(row, "recall"),
            percent(row["precision"]),
            number(row["f1"]),
        ]
        for row in matrices.per_class
    ]
    print_table(out, ["class", "recall", "95% interval", "precision", "F1"], rows)
    print_lines(
        out,
        beside_recall,
        sentences.against_the_rest(matrices.figures),
        sentences.confusion(matrices),
        sentences.accuracy(matrices),
        sentences.joined(sentences.cost(matrices), sentences.cost_in_points(matrices)),
        sentences.joined(sentences.lean(matrices), sentences.lean_in_points(matrices)),
        sentences.thin(matrices),
    )
