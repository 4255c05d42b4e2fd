"""`fitpipe export`."""

from datetime import datetime
from pathlib import Path

import click

from fitpipe.cli.common import config_option, progress, warehouse_of


@click.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@config_option
@click.option(
    "--known-by",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    help="Give the labels as they stood on this date.  [default: the published date]",
)
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
def export(file: Path, config: Path, known_by: datetime | None, overwrite: bool) -> None:
    """Write the labelled lines to a Parquet or CSV FILE, for training."""
    from fitpipe.pipeline import export as exporting

    with progress():
        day = known_by.date() if known_by else None
        lines = exporting.export(warehouse_of(config), file, day, overwrite)
    click.echo(f"Wrote {lines:,} labelled lines to {file}. It holds customer ids.", err=True)
