"""What the commands share. Heavy imports wait inside each command, so that `--help` is quick."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from fitpipe.pipeline.steps import Result
    from fitpipe.store import Release, Warehouse

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    default="fitpipe.toml",
    show_default=True,
    help="The settings file, or its folder.",
)
accept_option = click.option(
    "--accept", multiple=True, metavar="CHECK", help="Pass this blocking check once, on record."
)


def selection_options(command: Callable[..., None]) -> Callable[..., None]:
    """`--from`, `--to` and `--segment`, passed on as `start`, `end` and `segments`."""

    def as_day(_: object, __: object, moment: datetime | None) -> date | None:
        return moment.date() if moment else None

    def as_segments(_: object, __: object, given: tuple[str, ...]) -> dict[str, str]:
        segments = {column.strip(): value for column, _, value in (s.partition("=") for s in given)}
        if len(segments) < len(given) or not all(segments.values()):
            raise click.BadParameter("give each column once, with a value: category=jeans")
        return segments

    day = {"type": click.DateTime(["%Y-%m-%d"]), "metavar": "DATE", "callback": as_day}
    segment = {"multiple": True, "metavar": "COL=VALUE", "callback": as_segments}
    options: dict[tuple[str, str], dict[str, Any]] = {
        ("--segment", "segments"): segment | {"help": "Only this segment. May be repeated."},
        ("--to", "end"): day | {"help": "Only orders up to this date."},
        ("--from", "start"): day | {"help": "Only orders from this date."},
    }
    for names, settings in options.items():
        command = click.option(*names, **settings)(command)
    return command


def warehouse_of(config: Path) -> "Warehouse":
    """The warehouse in the settings; or without any, the one that `run --orders ...` writes."""
    from fitpipe.store.warehouse import Warehouse, bare_warehouse

    if folder := bare_warehouse(config):
        return Warehouse(folder)
    from fitpipe.core.settings import load

    return Warehouse(load(config))


def note_changed_settings(config: Path, release: "Release") -> None:
    from fitpipe.core.settings import load
    from fitpipe.store.published_settings import changed_settings

    if config.exists() and (names := changed_settings(load(config), release)):
        click.echo(
            f"\nThe settings differ from the published ones in: {', '.join(names)}. These figures "
            "are by the earlier settings, until `fitpipe run`.",
            err=True,
        )


class _Progress(logging.Handler):
    """Messages go to standard error. Debug ones are progress, which the next message overwrites
    in a terminal, and which elsewhere is written every few seconds."""

    SECONDS_BETWEEN = 5

    def __init__(self) -> None:
        super().__init__()
        self._last = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        is_progress = record.levelno == logging.DEBUG
        if sys.stderr.isatty():
            click.echo(f"\r\033[K{record.getMessage()}", err=True, nl=not is_progress)
        elif not is_progress or record.created - self._last > self.SECONDS_BETWEEN:
            click.echo(record.getMessage(), err=True)
            self._last = record.created


@contextmanager
def progress() -> Iterator[None]:
    log, handler = logging.getLogger("fitpipe"), _Progress()
    log.setLevel(logging.DEBUG)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        if sys.stderr.isatty():
            click.echo("\r\033[K", err=True, nl=False)


def print_result(result: "Result") -> None:
    from fitpipe.report.figures import printable
    from fitpipe.report.summary import print_summary
    from fitpipe.report.terminal import console

    record, release = result.record, result.release
    if record.outcome == "history_only":
        click.echo(
            f"Added {record.as_of} to metric_history. The published tables are newer, as of "
            f"{release.as_of}, and stay in place.",
            err=True,
        )
        return
    print_summary(console(), release)
    for message in record.alerts.values():
        click.echo(f"New alert: {printable(message)}")
    click.echo(f"Published to {release.folder.parent.parent / 'fitpipe.duckdb'}", err=True)
