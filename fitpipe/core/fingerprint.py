"""Short, stable names for content."""

import json
from functools import cache
from hashlib import blake2b

import polars as pl
from pydantic_core import to_jsonable_python

from fitpipe.core.resources import PACKAGE, bundled


def fingerprint(*values: object) -> str:
    """A name for anything that JSON can hold, dates and settings included."""
    text = json.dumps(values, sort_keys=True, default=to_jsonable_python)
    return blake2b(text.encode(), digest_size=10).hexdigest()


@cache
def code_version() -> str:
    """Changes with any code that a cached file depends on, and with how polars hashes."""
    stages = ("core", "sources", "ingest", "matching", "labels", "metrics", "analyses", "pipeline")
    digest = blake2b()
    for folder in (*(PACKAGE / stage for stage in stages), bundled("sql")):
        for file in sorted(folder.rglob("*")):
            if file.is_file() and file.suffix != ".pyc":
                digest.update(file.read_bytes())
    probe = pl.DataFrame({"text": ["fitpipe"], "number": [1]}).hash_rows().item()
    return fingerprint(digest.hexdigest(), pl.__version__, probe)
