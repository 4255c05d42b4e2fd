"""Short, stable names for content."""

import json
from functools import cache
from hashlib import blake2b
from typing import Literal

import polars as pl
from pydantic_core import to_jsonable_python

from fitpipe.core.resources import PACKAGE, bundled

Step = Literal["pull", "label", "count", "build"]

# The files whose edits can change what a step stores. A step's inputs cover the steps before it.
_CODE: dict[Step, tuple[str, ...]] = {
    "pull": (
        *("core/*.py", "core/settings/*.py", "sources/**/*", "ingest/*.py"),
        *("labels/size_systems.py", "sql/sources/*", "store/files.py"),
    ),
    "label": (
        *("matching/*.py", "labels/**/*", "pipeline/labelling.py", "core/tables/fit_labels.toml"),
        *("sql/summaries/*", "metrics/product_history.py", "store/parts.py"),
    ),
    # And the text of its own queries.
    "count": (
        *("metrics/counts.py", "metrics/dimensions.py", "metrics/exposure.py"),
        *("metrics/fact_tables.py", "pipeline/counting.py", "pipeline/stored_facts.py"),
    ),
    "build": (
        *("metrics/*.py", "analyses/**/*", "pipeline/building.py", "core/tables/*"),
        *("sql/macros.sql", "sql/metrics/*", "sql/analyses/**/*"),
    ),
}


def fingerprint(*values: object) -> str:
    """A name for anything that JSON can hold, dates and settings included."""
    text = json.dumps(values, sort_keys=True, default=to_jsonable_python)
    return blake2b(text.encode(), digest_size=10).hexdigest()


def frame_fingerprint(rows: pl.DataFrame) -> str:
    """A name for a frame's rows, in whatever order. It holds for one version of polars."""
    return fingerprint(rows.columns, blake2b(rows.hash_rows().sort().to_numpy().data).hexdigest())


@cache
def code_version(step: Step = "pull") -> str:
    """Changes with the code that the step uses, and with how polars hashes."""
    digest = blake2b()
    for pattern in _CODE[step]:
        root = bundled("sql").parent if pattern.startswith("sql/") else PACKAGE
        for file in sorted(root.glob(pattern)):
            if file.is_file() and file.suffix != ".pyc":
                digest.update(file.read_bytes())
    probe = pl.DataFrame({"text": ["fitpipe"], "number": [1]}).hash_rows().item()
    return fingerprint(digest.hexdigest(), pl.__version__, probe)
