"""`fitpipe experiments`."""

from pathlib import Path

import click

from fitpipe.cli.common import config_option
from fitpipe.cli.show import reading


@click.command()
@config_option
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table")
def experiments(config: Path, form: str) -> None:
    """Say what showing advice did to returns."""
    from fitpipe.report.effects import effects
    from fitpipe.report.experiments import print_experiments
    from fitpipe.report.figures import as_json
    from fitpipe.report.terminal import console

    with reading(config) as (_, release):
        if form == "json":
            found = effects(release)
            click.echo(as_json([vars(each) | {"sentence": each.sentence} for each in found]))
        else:
            print_experiments(console(), release)
