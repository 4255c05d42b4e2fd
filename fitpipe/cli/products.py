"""`fitpipe products`."""

from pathlib import Path

import click

from fitpipe.cli.common import config_option, warehouse_of

MOST_LISTED = 30


@click.command()
@click.argument("product", metavar="[PRODUCT_ID]", required=False)
@config_option
@click.option("--all", "every", is_flag=True, help="Also those that are true to size or not known.")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table")
def products(product: str | None, config: Path, every: bool, form: str) -> None:
    """List the products that run small or large, worst first, or open one."""
    from fitpipe.core.spreadsheets import without_formulas
    from fitpipe.report import products as listing
    from fitpipe.report.figures import as_json, counted
    from fitpipe.report.terminal import console, print_lines, print_table

    release, out = warehouse_of(config).require_published(), console()
    opened = listing.one_product(release, product) if product else None
    rows = opened.sizes if opened else listing.flagged_products(release, every)
    if form == "csv":
        click.echo(rows.with_columns(without_formulas()).write_csv(float_precision=4), nl=False)
    elif form == "json":
        click.echo(as_json(opened.to_dict() if opened else rows.to_dicts()))
    elif opened:
        print_table(out, listing.HEADERS, [listing.table_row(opened.fit)], text_columns=3)
        for frame in (opened.sizes, opened.weeks.tail(MOST_LISTED), opened.reasons):
            cells = [["" if value is None else str(value) for value in row] for row in frame.rows()]
            print_table(out, frame.columns, cells, text_columns=3 if frame is opened.reasons else 1)
    elif rows.is_empty():
        notes = release.scan("analysis_notes").filter(analysis="product_fit").collect()["note"]
        print_lines(out, "No product is known to run small or large.", *notes)
    else:
        listed = rows if every else rows.head(MOST_LISTED)
        cells = [listing.table_row(row) for row in listed.iter_rows(named=True)]
        print_table(out, listing.HEADERS, cells, text_columns=3)
        if more := rows.height - listed.height:
            print_lines(out, f"And {counted(more, 'more product')}: --format csv gives them all.")
