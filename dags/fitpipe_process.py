"""Run one task's work in fitpipe's own environment.

The two processes exchange lines of JSON over a socket, so no password is in a command line, a
variable or a file. The other end is `fitpipe.pipeline.task_process`.
"""

import json
import logging
import os
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from airflow.sdk import Connection
from fitpipe_deployment import AirflowFailException, AirflowNotFoundException, Deployment

BAD_INPUT, BLOCKED = 2, 3
AFTER_A_BLOCK = (
    "In Airflow: after changing [quality], clear this task and those downstream. After mending "
    "data or any other setting, clear the whole run. To pass a check once, trigger a new run with "
    "its name in `accept`."
)


def call(task: str, **arguments: Any) -> Any:
    """The task's result. Fails for good where trying again changes nothing; any other fault is
    retried."""
    deployment = Deployment.from_environment()
    request = {"task": task, "arguments": arguments, "deployment": asdict(deployment)}
    ours, theirs = socket.socketpair()
    with theirs:
        process = _start(deployment.python, theirs.fileno())
    # The process ends itself once the socket is closed, so it cannot outlive a killed task.
    with process, ours:
        outcome = _converse(ours, request)
        status = process.wait()
    if "result" in outcome:
        return outcome["result"]
    message = outcome.get("error") or (
        f"{deployment.python} -m fitpipe ended with status {status}, and the task's log has what "
        "it printed. Check that fitpipe is installed there, and that the worker has the memory."
    )
    if status == BLOCKED:
        raise AirflowFailException(f"{message}\n\n{AFTER_A_BLOCK}")
    raise (AirflowFailException if status == BAD_INPUT else RuntimeError)(message)


def _start(python: str, channel: int) -> subprocess.Popen[bytes]:
    # These would put Airflow's packages in front of another environment's own.
    is_apart = Path(python).parent != Path(sys.executable).parent
    left_out = ("PYTHONPATH", "PYTHONHOME") if is_apart else ()
    try:
        return subprocess.Popen(
            [python, "-P", "-m", "fitpipe", "task", str(channel)],
            env={name: value for name, value in os.environ.items() if name not in left_out},
            stdin=subprocess.DEVNULL,
            pass_fds=[channel],
        )
    except (FileNotFoundError, PermissionError) as error:
        raise AirflowFailException(
            f"{python}: {error.strerror}. Install fitpipe at that path on every worker, or name "
            "its environment's interpreter with `fitpipe dags --python` or FITPIPE_PYTHON."
        ) from None


def _converse(channel: socket.socket, request: dict[str, Any]) -> dict[str, Any]:
    """Pass its log on and answer its questions, until it gives a result or an error, or dies."""

    def send(message: object) -> None:
        channel.sendall(f"{json.dumps(message, default=str)}\n".encode())

    with suppress(ConnectionError), channel.makefile("rb") as lines:
        send(request)
        for line in lines:
            match message := json.loads(line):
                case {"log": text, "logger": name, "level": level}:
                    logging.getLogger(name).log(level, "%s", text)
                case {"connection": name}:
                    send(_connection(name))
                case _:
                    return dict(message)
    return {}


def _connection(name: str) -> dict[str, Any] | None:
    try:
        found: Connection = Connection.get(name)
    except AirflowNotFoundException:
        return None
    parts = ("conn_type", "login", "password", "host", "port", "schema")
    return {part: getattr(found, part) for part in parts} | {"extra": found.extra_dejson}
