"""One matrix and its metrics, in a terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from fitpipe.report import sentences
from fitpipe.report.figures import count, interval, number, percent, printable
from fitpipe.report.model_summary import MatrixSet


def console() -> Console:
    """Standard output, where `[red]` in a brand's name is only text."""
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def print_lines(out: Console, *lines: str) -> None:
    """Each on a line of its own, and nothing for an empty one."""
    for line in filter(None, lines):
        out.print(printable(line))


def print_table(
    out: Console, headers: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1
) -> None:
    """Figures are never cut short: a table wider than the terminal runs past its edge."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, header in enumerate(headers):
        table.add_column(printable(header), justify="left" if position < text_columns else "right")
    for row in rows:
        table.add_row(*map(printable, row))
    table.width = out.measure(table, options=out.options.update_width(10**6)).maximum
    out.print(table, crop=False)
    out.print()


def print_matrix(out: Console, title: str, matrices: MatrixSet, beside_recall: str = "") -> None:
    """The matrix, then recall for each class, then accuracy beside its baseline and the lean."""
    out.print(printable(title), style="bold")
    grid, names, figures = matrices.grid, matrices.names, matrices.figures
    totals = [row["predicted_lines"] for row in matrices.per_class]
    named = zip([*names, "total"], [*grid, totals], strict=True)
    rows = [[name, *map(count, row), count(sum(row))] for name, row in named]
    print_table(out, ["actual (rows) by predicted (columns)", *names, "total"], rows)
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
        sentences.against_the_rest(figures),
        sentences.accuracy(matrices),
        sentences.cost(matrices),
        sentences.lean(matrices),
        sentences.thin(matrices),
    )
