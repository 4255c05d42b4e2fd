"""A PostgreSQL server on loopback, which asks for a password."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from secrets import token_hex

from tests.servers.processes import free_port

OPTIONS = "-h 127.0.0.1 -c unix_socket_directories= -c fsync=off -c shared_buffers=64MB"


def execute(uri, *statements):
    """Run statements, each in its own transaction. Gives the last one's rows."""
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(uri, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            is_query = statement.lstrip().startswith("select")
            (cursor.execute if is_query else cursor.executescript)(statement)
        return cursor.fetchall() if is_query else None


class Server:
    def __init__(self, programs, folder):
        self.port, self.password = free_port(), token_hex(8)
        self._programs, self._folder, self._numbers = programs, folder, count()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        (folder / "password").write_text(self.password)
        (folder / "password").chmod(0o644)
        self._run(
            *("initdb", "-U", "fitpipe", "--pwfile=password", "--auth=scram-sha-256"),
            *("--no-sync", "--encoding=UTF8", "--no-locale"),
        )

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", f"{OPTIONS} -p {self.port}")

    def stop(self):
        """As a crash would: every connection drops."""
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-m", "immediate")

    def uri(self, database="postgres"):
        return f"postgresql://fitpipe:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, encoding="UTF8"):
        """The URI of an empty database."""
        name = f"database_{next(self._numbers)}"
        execute(self.uri(), f"create database {name} template template0 encoding {encoding!r}")
        return self.uri(name)


@contextmanager
def postgres_server(missing):
    """Gives a running `Server`. Its files are in a folder of its own, which its user can reach."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (installed or missing("PostgreSQL is not installed"))[-1]
    with tempfile.TemporaryDirectory(prefix="fitpipe-postgres-") as folder:
        server = Server(Path(initdb).resolve().parent, Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()
