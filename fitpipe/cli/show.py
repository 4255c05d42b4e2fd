"""`fitpipe show`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fitpipe.cli.common import config_option, note_changed_settings, warehouse_of
from fitpipe.core.errors import BlockedError

if TYPE_CHECKING:
    from fitpipe.store import Release, Warehouse


@click.command()
@config_option
@click.option("--model", help="Only this model.")
@click.option("--recent", is_flag=True, help="The last 28 closed days, not all time.")
def show(config: Path, model: str | None, recent: bool) -> None:
    """Print the published result."""
    from fitpipe.report.summary import print_summary
    from fitpipe.report.terminal import console

    with reading(config) as (_, release):
        print_summary(console(), release, "recent" if recent else "all", model)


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
