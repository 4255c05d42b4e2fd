"""`fitpipe dashboard`."""

import shlex
from pathlib import Path

import click

from fitpipe.cli.common import config_option
from fitpipe.core.errors import InputError


@click.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@config_option
@click.option(
    "--database",
    metavar="URI|PATH",
    help="PostgreSQL's URI or the DuckDB file's path, as Superset reaches it.  "
    "[default: that of [publish.postgres], or else the warehouse's file]",
)
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
def dashboard(file: Path, config: Path, database: str | None, overwrite: bool) -> None:
    """Write a Superset dashboard over the views to a ZIP FILE, ready to import."""
    from fitpipe.pipeline.arguments import place_of
    from fitpipe.publish.superset import bundle
    from fitpipe.publish.superset.connection import connection
    from fitpipe.store import Warehouse
    from fitpipe.store.files import writing

    if file.suffix.lower() != ".zip":
        raise InputError(f"{file}: name a file that ends in .zip.")
    if file.exists() and not overwrite:
        raise InputError(f"{file} exists. Name another file, or give --overwrite.")
    place = place_of(config)
    postgres = None if isinstance(place, str) else place.publish.postgres
    found = connection(Warehouse(place), postgres, database)
    with writing(file) as stream:
        stream.write(bundle(found))
    click.echo(f"Wrote a dashboard over {found.uri}, with no password. Import it with:", err=True)
    click.echo(f"superset import-dashboards --path {shlex.quote(str(file))} --username admin")
