"""The `fitpipe` command."""

import atexit
import gc
import os
from typing import Any

import click

from fitpipe.cli import (
    compare,
    dags,
    dashboard,
    experiments,
    export,
    forget,
    init,
    labels,
    matrix,
    products,
    report,
    run,
    show,
)
from fitpipe.core.errors import FitpipeError, storage_faults

# Read when polars and NumPy are imported. Freed memory that is kept for a moment serves the next
# month without page faults, and OpenBLAS's threads would only spin beside ours.
_TUNING = {"_RJEM_MALLOC_CONF": "dirty_decay_ms:2000", "OPENBLAS_NUM_THREADS": "1"}


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with storage_faults():
                return super().invoke(ctx)
        except FitpipeError as error:
            click.echo(str(error), err=True)
            ctx.exit(error.exit_status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fitpipe")
def main() -> None:
    """Judge apparel size and fit models against labels derived from returns.

    Exit status: 0 done, 1 a fault that a retry may get past, 2 bad input or settings, 3 blocked by
    the quality gate.
    """
    for name, value in _TUNING.items():
        os.environ.setdefault(name, value)
    # Imports make a great many objects and no garbage, and nothing need be collected at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


for _command in (
    run.demo,
    init.init,
    run.run,
    run.backfill,
    forget.forget,
    show.show,
    products.products,
    compare.compare,
    experiments.experiments,
    report.report,
    dashboard.dashboard,
    export.export,
    labels.explain,
    labels.rules,
    matrix.matrix,
    dags.dags,
    dags.task,
):
    main.add_command(_command)
