"""`fitpipe matrix`."""

from pathlib import Path
from typing import Any

import click

import fitpipe
from fitpipe.cli.report import writing_report


@click.command()
@click.argument("file")
@click.option("--actual", required=True, metavar="COL", help="The labels: the matrix's rows.")
@click.option("--predicted", required=True, metavar="COL", help="The answers: its columns.")
@click.option(
    "--by", multiple=True, metavar="COL[+COL]", help="Also by each value, or pair of values."
)
@click.option("--classes", metavar="A,B,C", help="The classes, in order.")
@click.option("--positive", metavar="CLASS", help="Also count TP, FN, FP and TN for this class.")
@click.option("--weight", metavar="COL", help="How many lines each row stands for.")
@click.option(
    "--cluster", metavar="COL", help="Rows that share this, such as a product, are not independent."
)
@click.option("--format", "form", type=click.Choice(["table", "json", "csv"]), default="table")
@click.option("--report", metavar="FILE", help="Also write the result as an HTML page.")
@click.option("--encoding", help="The file's encoding, where it does not show.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option(
    "--decimal",
    type=click.Choice([".", ","]),
    help="The weights' decimal mark, where it is unclear.",
)
def matrix(file: str, classes: str | None, form: str, report: str | None, **options: Any) -> None:
    """The same metrics for any labelled table, with any number of classes."""
    from fitpipe.report import matrices
    from fitpipe.report.figures import as_json

    names = [name.strip() for name in classes.split(",")] if classes else None
    result = fitpipe.matrix(file, classes=names, **options)
    if result.skipped_rows:
        click.echo(
            f"Left out {result.skipped_rows:,} rows with no label, answer or weight.", err=True
        )
    frames = result.confusion_cells, result.class_metrics, result.segment_metrics
    standing = matrices.standing_of(Path(file).name, *frames, result.weak_segments)
    if report:
        from fitpipe.report.page import write_table

        with writing_report(report) as target:
            write_table(standing, target, result.skipped_rows)
    if form == "table":
        matrices.print_matrices(standing, result.positive)
    elif form == "json":
        click.echo(as_json(result.to_dict()))
    else:
        click.echo(matrices.as_csv(*frames), nl=False)
