"""`fitpipe compare`."""

from datetime import date
from pathlib import Path

import click

from fitpipe.cli.common import config_option, selection_options, warehouse_of

SECOND_IS_BETTER, NO_WINNER = 4, 5


@click.command()
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@config_option
@click.option(
    "--grain",
    type=click.Choice(["all", "recent"]),
    default="all",
    show_default=True,
    help="All closed orders, or the latest 28 days of them.",
)
@selection_options
@click.option(
    "--gate",
    is_flag=True,
    help=f"Exit 0 only if A is better: {SECOND_IS_BETTER} if B is, {NO_WINNER} if it is unclear.",
)
@click.option(
    "--margin",
    type=click.FloatRange(min=0),
    metavar="COST",
    help="Gate, but also pass A if it surely costs less than this much more a line than B.",
)
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def compare(
    first: str,
    second: str,
    config: Path,
    grain: str,
    start: date | None,
    end: date | None,
    segments: dict[str, str],
    gate: bool,
    margin: float | None,
    form: str,
) -> None:
    """Say whether model A is better than model B, on the lines that both scored."""
    from fitpipe.pipeline.comparing import compare_models
    from fitpipe.report.figures import as_json, printable

    result = compare_models(warehouse_of(config), first, second, grain, start, end, segments)
    is_ahead = result.winner == first
    is_within = margin is not None and result.worst_case is not None and result.worst_case < margin
    if form == "json":
        click.echo(as_json(vars(result)))
    else:
        for line in (result.verdict, *(f"- {detail}" for detail in result.details)):
            click.echo(printable(line))
        if is_within and not is_ahead:
            click.echo(f"Within the margin: the difference is at most {result.worst_case:+.3f}.")
    if (gate or margin is not None) and not (is_ahead or is_within):
        raise SystemExit(SECOND_IS_BETTER if result.winner == second else NO_WINNER)
