"""The commands that publish."""

from pathlib import Path

import click

import fitpipe
from fitpipe.cli.common import accept_option, config_option, print_result, progress
from fitpipe.quality.validator import warm_up


@click.command()
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    help="The settings file, or its folder.  [default: fitpipe.toml]",
)
@click.option("--as-of", metavar="DATE", help="The last date to see.  [default: yesterday]")
@accept_option
@click.option("--orders", metavar="FILE", help="With --returns, in place of a settings file.")
@click.option("--returns", metavar="FILE")
@click.option("--predictions", metavar="FILE")
def run(
    config: Path | None, as_of: str | None, accept: tuple[str, ...], **files: str | None
) -> None:
    """Pull, label, count, build, check and publish."""
    with progress():
        result = fitpipe.run(config, as_of=as_of, accept=accept, **files)
    print_result(result)


@click.command()
@config_option
@click.option("--model", required=True, help="A name that no live model has.")
@click.option("--from", "start", metavar="DATE", help="The first order date to score.")
@click.option("--to", "end", metavar="DATE", help="The last order date to score.")
@click.option(
    "--trained-through", metavar="DATE|none", help="The last order date that it was trained on."
)
@click.option("--predictions", metavar="FILE", help="The model's answers.")
@click.option(
    "--scorer", metavar="MODULE:FUNCTION", help="A function that answers for order lines."
)
@click.option("--remove", is_flag=True, help="Delete the model's stored backfill instead.")
@accept_option
def backfill(
    config: Path,
    model: str,
    start: str | None,
    end: str | None,
    trained_through: str | None,
    remove: bool,
    accept: tuple[str, ...],
    **answers: str | None,
) -> None:
    """Evaluate a historical model."""
    warm_up()
    with progress():
        if remove and not any((start, end, trained_through, *answers.values())):
            result = fitpipe.remove_backfill(config, model=model, accept=accept)
        elif start and end and trained_through and not remove:
            result = fitpipe.backfill(
                config,
                model=model,
                start=start,
                end=end,
                trained_through=trained_through,
                accept=accept,
                **answers,
            )
        else:
            raise click.UsageError("Give --from, --to and --trained-through; or --remove alone.")
    print_result(result)


@click.command()
@click.argument(
    "folder",
    metavar="[DIR]",
    default="fitpipe-demo",
    type=click.Path(path_type=Path, file_okay=False),
)
def demo(folder: Path) -> None:
    """Simulate a shop in DIR, run, print the result and write the report."""
    warm_up()
    from fitpipe.demo import Shop, simulate
    from fitpipe.report import write_report

    marker = folder / ".fitpipe-demo"
    if folder.exists() and any(folder.iterdir()) and not marker.exists():
        raise fitpipe.InputError(
            f"{folder}: not empty, and the demo would write over it. Name a new folder."
        )
    with progress():
        folder.mkdir(parents=True, exist_ok=True)
        marker.touch()
        result = fitpipe.run(simulate(Shop()).write(folder), as_of=Shop.last_order)
        page = write_report(result.release)
    print_result(result)
    click.echo(f"Wrote the report to {page}", err=True)
