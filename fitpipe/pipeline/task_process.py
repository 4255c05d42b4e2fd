"""The process that does one Airflow task's work. The other end is dags/fitpipe_process.py."""

import json
import logging
import os
import socket
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from fitpipe.core import secrets
from fitpipe.core.airflow_connections import uri_of
from fitpipe.core.errors import BlockedError, FitpipeError, InputError, storage_faults

log = logging.getLogger(__name__)


class _Channel(logging.Handler):
    """Lines of JSON to and from the task. The log goes this way too."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(logging.INFO)
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        self.received: SimpleQueue[Any] = SimpleQueue()
        # Sources are read in threads.
        self._sending, self._asking = Lock(), Lock()
        Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        try:
            for line in self._socket.makefile("rb"):
                self.received.put(json.loads(line))
        finally:
            # The task was killed. Every step may be cut short, and its retry may be starting.
            os._exit(1)

    def send(self, **message: object) -> None:
        with self._sending:
            self._socket.sendall(f"{json.dumps(message)}\n".encode())

    def emit(self, record: logging.LogRecord) -> None:
        self.send(log=self.format(record), logger=record.name, level=record.levelno)

    def connection_uri(self, name: str) -> str:
        with self._asking:
            self.send(connection=name)
            return uri_of(name, self.received.get())


def serve(descriptor: int) -> int:
    """Do the task that is asked for over this socket. Gives the exit status."""
    from fitpipe.pipeline.tasks import Tasks

    channel = _Channel(descriptor)
    request = channel.received.get()
    secrets.use_connections(channel.connection_uri)
    logging.getLogger().addHandler(channel)
    logging.getLogger("fitpipe").setLevel(logging.INFO)
    try:
        with storage_faults():
            task = getattr(Tasks(request["deployment"]), request["task"])
            channel.send(result=task(**request["arguments"]))
    except Exception as error:
        if not isinstance(error, InputError | BlockedError):
            log.exception("%s failed", request["task"])
        is_known = isinstance(error, FitpipeError)
        channel.send(error=str(error) if is_known else f"{type(error).__name__}: {error}")
        return error.exit_status if isinstance(error, FitpipeError) else 1
    return 0
