"""Read and write whole files, on a disk or in a bucket. A file appears complete or not at all."""

import glob
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

import polars as pl

from fitpipe.core.errors import DamagedError, InputError

if TYPE_CHECKING:
    # Slow to import, and only a bucket needs it.
    from upath import UPath

Location = Union[Path, "UPath"]


def locate(folder: Path, path: str) -> Location:
    """An s3:// URL, or a path relative to the folder."""
    if "://" not in path:
        return folder / Path(path).expanduser()
    if not path.startswith("s3://"):
        raise InputError(
            f"{path.partition('://')[0]}:// is not a place fitpipe reads. Use a path, or s3://."
        )
    if not find_spec("s3fs"):
        raise InputError(f"{path}: S3 needs fitpipe's s3 extra. Install it with that extra.")
    from upath import UPath

    # Other hosts write to the bucket too, so no listing may be remembered.
    return UPath(path, use_listings_cache=False)


@contextmanager
def writing(target: Location, durable: bool = True) -> Iterator[Any]:
    """A binary file that takes the target's place when it is complete. A durable one is on the
    disk by then, so that a power cut cannot leave it empty."""
    if not isinstance(target, Path):
        buffer = BytesIO()
        yield buffer
        target.write_bytes(buffer.getvalue())
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid4().hex}")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            if durable:
                os.fsync(stream)
        partial.replace(target)
    except pl.exceptions.ComputeError as error:
        # This is how polars reports a full disk.
        raise OSError(f"{target}: {error}") from error
    finally:
        partial.unlink(missing_ok=True)


def copy(source: Location, target: Location) -> None:
    """Give an immutable file a second name."""
    if not isinstance(source, Path) or not isinstance(target, Path):
        from upath import UPath

        origin = UPath(source)
        origin.fs.cp_file(origin.path, UPath(target).path)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # not every file system has hard links
        with source.open("rb") as original, writing(target) as stream:
            shutil.copyfileobj(original, stream)


@contextmanager
def _decoding(source: Location) -> Iterator[None]:
    try:
        yield
    except (ValueError, BadZipFile, pl.exceptions.ComputeError) as error:
        raise DamagedError.of(source) from error
    except OSError as error:
        # polars reports some broken files so. A fault of the disk or the network has a number.
        if isinstance(error, FileNotFoundError) or (isinstance(source, Path) and not error.errno):
            raise DamagedError.of(source) from error
        raise


def for_polars(source: Location) -> Any:
    """What polars reads a file from. A bucket's files come through the one client, so that one set
    of credentials serves."""
    return source if isinstance(source, Path) else BytesIO(source.read_bytes())


def write_json(target: Location, value: Any) -> None:
    with writing(target) as stream:
        stream.write(json.dumps(value, default=str).encode())


def read_json(source: Location) -> Any:
    """The file's value, or None if there is no such file."""
    with _decoding(source), suppress(FileNotFoundError, NotADirectoryError):
        return json.loads(source.read_bytes())
    return None


def write_parquet(target: Location, frame: pl.DataFrame) -> None:
    # In memory first, as polars can lose the cause of a failed write, such as a full disk.
    frame.write_parquet(buffer := BytesIO(), compression="snappy")
    with writing(target) as stream:
        stream.write(buffer.getbuffer())


def read_parquet(source: Location, columns: list[str] | None = None) -> pl.DataFrame:
    with _decoding(source):
        file = for_polars(source)
        return pl.read_parquet(file, columns=columns, glob=False, hive_partitioning=False)


def write_rows(target: Location, frame: pl.DataFrame) -> None:
    """Write a cache file. polars would be slower, as it tries a dictionary for each id and time."""
    import pyarrow.parquet as pq

    varied = frame.select(pl.col(pl.String, pl.Datetime, pl.UInt64, pl.Float32)).columns
    repeated = [name for name in frame.columns if name not in varied]
    with writing(target, durable=False) as stream:
        pq.write_table(
            frame.to_arrow(),
            stream,
            compression="zstd",
            compression_level=1,
            use_dictionary=repeated,
            write_statistics=False,
        )


def read_rows(source: Location, columns: list[str] | None = None) -> pl.DataFrame:
    return read_parquet(source, columns)


def read_frame(source: Location) -> pl.DataFrame:
    """The rows of a Parquet file; none of any other file."""
    return read_parquet(source) if source.suffix == ".parquet" else pl.DataFrame()


def children(folder: Location) -> list[Location]:
    """What a folder holds, by name; nothing if it does not exist."""
    return sorted(folder.iterdir(), key=lambda child: child.name) if folder.is_dir() else []


def files_under(folder: Location) -> dict[str, str]:
    """Each file at any depth, by its path from the folder, with a stamp that changes with it."""
    if not isinstance(folder, Path):
        start = f"{folder.path.rstrip('/')}/"
        return {
            key.removeprefix(start): f"{facts['size']}:{facts.get('ETag')}"
            for key, facts in folder.fs.find(start, detail=True).items()
            if key.startswith(start) and not key.endswith("/")
        }
    stamps: dict[str, str] = {}
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                within = files_under(folder / entry.name).items()
                stamps |= {f"{entry.name}/{name}": stamp for name, stamp in within}
                continue
            with suppress(FileNotFoundError):
                status = entry.stat(follow_symlinks=False)
                stamps[entry.name] = f"{status.st_size}:{status.st_mtime_ns}"
    return stamps


def remove(target: Location) -> None:
    """Delete a file or a folder, if it is there."""
    with suppress(FileNotFoundError):
        if not isinstance(target, Path):
            target.fs.rm(glob.escape(target.path), recursive=True)
        elif target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        else:
            target.unlink()


def write_bundle(target: Location, frames: dict[str, pl.DataFrame]) -> None:
    """Write several small frames as one file, so that they appear together. Arrow's stream
    format has a sixth of the fixed cost of its file format."""
    with writing(target) as stream, ZipFile(stream, "w") as bundle:
        for name, frame in frames.items():
            if frame.width:
                packing: Any = "lz4" if frame.height > 1000 else "uncompressed"
                packed = frame.rechunk().write_ipc_stream(None, compression=packing)
                bundle.writestr(name, packed.getvalue())


class Bundle:
    """The frames that `write_bundle` stored, each read when it is asked for."""

    def __init__(self, source: Location) -> None:
        with _decoding(source):
            self._archive = ZipFile(BytesIO(source.read_bytes()))

    def get(self, name: str) -> pl.DataFrame:
        """The frame, or one without columns if there is none."""
        if name not in self._archive.NameToInfo:
            return pl.DataFrame()
        return pl.read_ipc_stream(self._archive.read(name))
