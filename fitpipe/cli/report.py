"""`fitpipe report`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fitpipe.cli.common import config_option
from fitpipe.cli.show import reading
from fitpipe.core.errors import InputError

if TYPE_CHECKING:
    from fitpipe.store.files import Location


@click.command()
@config_option
@click.option(
    "--output", metavar="FILE", help="Where to write.  [default: <warehouse>/report.html]"
)
def report(config: Path, output: str | None) -> None:
    """Write the published result as one HTML file."""
    from fitpipe.report import write_report

    with (
        reading(config) as (warehouse, release),
        writing_report(output or warehouse.report) as file,
    ):
        write_report(release, file)


@contextmanager
def writing_report(place: "str | Location") -> Iterator["Location"]:
    """Gives a path or URL as a place to write to, and says afterwards how it went."""
    from fitpipe.store.files import locate

    target = locate(Path(), place) if isinstance(place, str) else place
    if target.is_dir():
        raise InputError(f"{target}: is a folder. Name a file, such as report.html.")
    try:
        yield target
    except OSError as error:
        raise InputError(
            f"{target}: the report could not be written: {error.strerror or error}. "
            "Mend that, or name another file."
        ) from error
    click.echo(f"Wrote the report to {target}", err=True)
