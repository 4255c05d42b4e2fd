"""One writer at a time, while a run pulls, plans or publishes. Readers never take the lock."""

import threading
import time
from contextlib import AbstractContextManager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from fitpipe.core.errors import UnavailableError, storage_faults
from fitpipe.store.files import Location, children, remove

# How long a lease must go without a heartbeat before its holder is taken for dead.
LEASE_SECONDS = 45.0
_RELEASED = b"released"
# Another's write of the same object is under way (409), or has ended (412).
_LOST_RACE = (409, 412)


def lock(folder: Location) -> AbstractContextManager[Any]:
    """Waits its turn, may be entered again by its holder, and is released if the holder dies."""
    if not isinstance(folder, Path):
        return _lease(folder)
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder.resolve() / ".lock", is_singleton=True)


class _Lease:
    """A bucket has no locks, but it can refuse to create an object twice. Whoever creates the next
    numbered object holds the lock, and rewrites it to show that it is alive. No clocks are
    compared: a waiter times the silence itself."""

    def __init__(self, folder: Location) -> None:
        self._folder = folder
        self._turn = threading.RLock()
        self._depth = 0

    def __enter__(self) -> None:
        self._turn.acquire()
        try:
            if not self._depth:
                self._done = threading.Event()
                self._heart = threading.Thread(target=self._beat, args=[self._take()], daemon=True)
                self._heart.start()
        except BaseException:
            self._turn.release()
            raise
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._done.set()
            self._heart.join()
        self._turn.release()

    def _take(self) -> Location:
        heard, heard_at = None, 0.0
        while True:
            leases = children(self._folder)
            try:
                state = (
                    (int(leases[-1].name), leases[-1].read_bytes()) if leases else (0, _RELEASED)
                )
            except FileNotFoundError:
                continue  # another has just taken over
            if state != heard:
                heard, heard_at = state, time.monotonic()
            is_free = state[1] == _RELEASED or time.monotonic() - heard_at > LEASE_SECONDS
            if is_free and self._claim(own := self._folder / f"{state[0] + 1:012}"):
                for lease in leases:
                    remove(lease)
                return own
            time.sleep(0.5)

    def _claim(self, own: Location) -> bool:
        try:
            with own.open("xb") as stream:
                stream.write(b"taken")
        except OSError as error:
            # s3fs keeps the bucket's answer as the cause.
            answer = getattr(error.__cause__, "response", {}).get("ResponseMetadata", {})
            if isinstance(error, FileExistsError) or answer.get("HTTPStatusCode") in _LOST_RACE:
                return False
            raise
        # A slow waiter can create a number that has been used and deleted.
        return children(self._folder)[-1].name == own.name

    def _beat(self, own: Location) -> None:
        for beat in count():
            is_done = self._done.wait(LEASE_SECONDS / 9)
            with suppress(UnavailableError), storage_faults():
                own.write_bytes(_RELEASED if is_done else str(beat).encode())
            if is_done:
                return


@cache
def _lease(folder: Location) -> _Lease:
    return _Lease(folder / "lock")
