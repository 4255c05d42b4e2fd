"""`fitpipe show`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fitpipe.cli.common import config_option, note_changed_settings, selection_options, warehouse_of
from fitpipe.core.errors import BlockedError

if TYPE_CHECKING:
    from fitpipe.store import Release, Warehouse


@click.command()
@config_option
@click.option("--model", help="All about this model, in place of the summary.")
@click.option("--recent", is_flag=True, help="The last 28 closed days, not all time.")
@selection_options
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def show(
    config: Path,
    model: str | None,
    recent: bool,
    start: date | None,
    end: date | None,
    segments: dict[str, str],
    form: str,
) -> None:
    """Print the published result."""
    from fitpipe.report.figures import as_json
    from fitpipe.report.summary import print_summary, summary_data
    from fitpipe.report.terminal import console

    grain, selected = "recent" if recent else "all", ""
    if recent and (start or end):
        raise click.UsageError("Give --recent, or --from and --to, but not both.")
    with reading(config) as (warehouse, release):
        if start or end or segments:
            # Counting needs DuckDB and SciPy, which are slow to import.
            from fitpipe.pipeline.recount import Selection, recount

            selection = Selection(start, end, segments)
            release, selected = recount(warehouse, selection), str(selection)
        if form == "json":
            click.echo(as_json(summary_data(release, grain, model, selected)))
        else:
            print_summary(console(), release, grain, model, selected)


@contextmanager
def reading(config: Path) -> Iterator[tuple["Warehouse", "Release"]]:
    """Gives the published release. If the last run was blocked, its findings have the last word."""
    from fitpipe.report.figures import printable
    from fitpipe.report.overview import blocking_findings

    warehouse = warehouse_of(config)
    findings = "".join(
        f"\n\n{row['check_name']}: " + "\n".join(map(printable, row["message"].splitlines()))
        for row in blocking_findings(warehouse)
    )
    blocked = "The quality gate blocked the last run"
    if findings and not warehouse.published():
        raise BlockedError(f"{blocked}, and nothing is published yet.{findings}")
    yield warehouse, (release := warehouse.require_published())
    note_changed_settings(config, release)
    if findings:
        click.echo(f"\n{blocked}, so these figures are from an earlier one.{findings}", err=True)
