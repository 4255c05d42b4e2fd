"""The failures a user can act on. Each message says what is wrong, where, and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager


class FitpipeError(Exception):
    """A failure that is reported by its message alone, without a traceback."""

    exit_status = 1


class InputError(FitpipeError):
    """Bad input or settings. Trying again changes nothing."""

    exit_status = 2


class DamagedError(InputError):
    """A file of fitpipe's own is not as it was written."""

    @classmethod
    def of(cls, file: object, holder: object = "it") -> "DamagedError":
        return cls(
            f"{file}: damaged or missing. Restore it from a backup, or delete {holder} and start "
            "the run again without what it held."
        )


class BlockedError(FitpipeError):
    """The quality gate stopped the run. Trying again changes nothing."""

    exit_status = 3


class UnavailableError(FitpipeError):
    """A database, bucket or disk failed. Trying again may work."""


# By name, so that neither DuckDB nor the optional S3 client is imported to recognise its faults.
_FAULTS = {
    *("OSError", "BotoCoreError", "ClientError"),
    *("IOException", "TransactionException", "FatalException"),
}


@contextmanager
def storage_faults() -> Iterator[None]:
    """Report a full disk or a lost connection as something that a retry may get past."""
    try:
        yield
    except BrokenPipeError:
        raise  # whoever was reading the output has seen enough
    except Exception as error:
        if _FAULTS.isdisjoint(kind.__name__ for kind in type(error).__mro__):
            raise
        message = f"Could not read or write: {error}\nMend that and run again."
        raise UnavailableError(message) from error
