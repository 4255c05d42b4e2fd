"""`fitpipe init`."""

from pathlib import Path

import click

from fitpipe.core.errors import InputError


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
def init(folder: Path) -> None:
    """Write a commented fitpipe.toml, for the exports in DIR if it has any."""
    from fitpipe.core.settings.load import DEFAULT_FILE
    from fitpipe.report.figures import printable
    from fitpipe.sources.starter import starter

    target = folder / DEFAULT_FILE
    if target.exists():
        raise InputError(f"{target} exists already. Edit it, or move it away to start again.")
    written = starter(folder.absolute())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        new = {name: text for name, text in written.presets.items() if not (folder / name).exists()}
        for name, text in {**new, DEFAULT_FILE: written.text}.items():
            with (folder / name).open("x", encoding="utf-8", errors="replace") as file:
                file.write(text)
    except OSError as error:
        raise InputError(f"{target}: {error.strerror}. Name a folder you can write to.") from None
    lists = {
        "Recognised": written.recognised,
        "Joins": written.joins,
        "Notes": written.notes,
        "To do": written.to_do,
    }
    for heading, items in lists.items():
        if items:
            lines = (printable(line) for item in items for line in item.splitlines())
            click.echo("\n  ".join([f"{heading}:", *lines]))
    click.echo(f"Wrote {target}. Check its time zone and return window, then: fitpipe run")
