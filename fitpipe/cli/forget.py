"""`fitpipe forget`."""

from pathlib import Path

import click

import fitpipe
from fitpipe.cli.common import config_option, progress


@click.command()
@config_option
@click.option("--customer", multiple=True, metavar="ID", help="A customer, with all their orders.")
@click.option("--order", multiple=True, metavar="ID", help="An order, as fit_labels spells it.")
def forget(config: Path, customer: tuple[str, ...], order: tuple[str, ...]) -> None:
    """Erase customers or orders from the warehouse, for good."""
    with progress():
        erased = fitpipe.forget(config, customers=customer, orders=order)
    orders = f"{erased.orders:,} order{'s' * (erased.orders != 1)}"
    then = " The next `fitpipe run` counts without them." if erased.orders else ""
    click.echo(f"Erased {orders}.{then}")
    if erased.not_found:
        # The ids themselves are not printed, since this may go to a log.
        given = (*customer, *order)
        places = (str(n) for n, one in enumerate(given, 1) if one.strip() in erased.not_found)
        click.echo(
            f"Not found: id number {', '.join(places)} of the {len(given)} given, counting "
            "customers first. Unless it was erased before, check its spelling and case. Later "
            "runs leave out the id as you typed it.",
            err=True,
        )
