"""The command that puts the DAGs into Airflow, and the one that their tasks run."""

import re
import sys
from pathlib import Path

import click

from fitpipe.cli.common import config_option
from fitpipe.core.errors import InputError
from fitpipe.pipeline import scheduling

LOADER_FILE, COPIES = "fitpipe_dags.py", "fitpipe_airflow"
HEADING = '"""The Airflow DAGs of the installed fitpipe. Written by `fitpipe dags`."""\n'
LOADER = """{heading}
import os
import sys
from pathlib import Path

{defaults}
# A notifier may be beside this file, where `airflow dags test` does not look.
sys.path += [str(Path(__file__).with_name("{copies}")), str(Path(__file__).parent)]

from fitpipe_backfill import dag as backfill  # noqa: E402, F401
from fitpipe_daily import dag as daily  # noqa: E402, F401
"""
# Airflow must find the DAGs through the loader alone. The pattern suits both of its syntaxes.
IGNORE_FILE, IGNORE = ".airflowignore", f"# {HEADING}fitpipe_*\n"
# The shape alone. Airflow judges a cron expression's fields.
SCHEDULE = re.compile(r"none|@\w+|assets:[^,]+(,[^,]+)*|[\d*]\S*(\s+\S+){4}")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, file_okay=False))
@config_option
@click.option(
    "--schedule",
    metavar="CRON|assets:A,B|none",
    help="When the daily DAG runs, in the shop's time zone.  [default: 0 5 * * *]",
)
@click.option(
    "--python",
    metavar="PATH",
    help="The interpreter that has fitpipe on the workers.  [default: the one running now]",
)
@click.option(
    "--notifier", metavar="MODULE:NAME", help="An Airflow callback for alerts and failed tasks."
)
@click.option("--count-queue", metavar="QUEUE", help="The queue of the label and count tasks.")
@click.option(
    "--lines-per-task",
    type=click.IntRange(min=1),
    help=f"Months share a task up to this size.  [default: {scheduling.LINES_PER_TASK}]",
)
def dags(folder: Path, config: Path, python: str | None, **options: str | int | None) -> None:
    """Add the DAGs to DIR, Airflow's DAGs folder. Run it again after upgrading fitpipe.

    They import only Airflow, and their tasks run fitpipe from its own environment.
    """
    from fitpipe.core.settings import load
    from fitpipe.store.files import writing

    load(config)
    if (schedule := options["schedule"]) and not SCHEDULE.fullmatch(str(schedule)):
        raise InputError(
            f'--schedule: "{schedule}" is no schedule. Write it like "0 5 * * *", '
            "assets:orders,returns or none."
        )
    given = {
        "config": config.absolute(),
        # Not resolved: an environment's interpreter is a link to one that lacks its packages.
        "python": Path(python or sys.executable).absolute(),
        **options,
        "tables": ",".join(scheduling.table_names()),
        "dags_version": scheduling.dags_version(),
    }
    defaults = "\n".join(
        f'os.environ.setdefault("FITPIPE_{name.upper()}", {str(value)!r})'
        for name, value in given.items()
        if value
    )
    loader, copies = folder / LOADER_FILE, folder / COPIES
    for target, marked in ((loader, loader), (copies, copies / IGNORE_FILE)):
        if target.exists() and not (marked.is_file() and HEADING.encode() in marked.read_bytes()):
            raise InputError(f"{target}: not written by fitpipe. Move it, and run this again.")
    texts = {
        copies / IGNORE_FILE: IGNORE,
        **{copies / file.name: file.read_text("utf-8") for file in scheduling.dag_files()},
        loader: LOADER.format(heading=HEADING, defaults=defaults, copies=COPIES),
    }
    for target, text in texts.items():
        with writing(target) as stream:
            stream.write(text.encode())
    click.echo(
        f"Wrote {loader} and {copies}. To start: airflow dags unpause fitpipe_daily", err=True
    )


@click.command(hidden=True)
@click.argument("descriptor", type=int)
def task(descriptor: int) -> None:
    """Do the work of the Airflow task at the other end of a socket."""
    from fitpipe.pipeline.task_process import serve

    sys.exit(serve(descriptor))
