"""Great Expectations is imported late, lightly, and only when there is something new to judge."""

import subprocess
import sys

from fitpipe.quality import gate
from tests.quality.evidence import settings, shop

# A fork in mid-import, as a Celery worker might make, and a library that was put off.
PROGRAM = """
import os, sys
import polars as pl
from fitpipe.quality import validator
interval = sys.getswitchinterval()
validator.warm_up()
child = os.fork()
one_row = {"type": "expect_table_row_count_to_equal", "kwargs": {"value": 1}}
assert validator.validate(pl.DataFrame({"a": [1]}), [one_row], {}, "BASIC")[0]["success"]
if child == 0:
    os._exit(0)
assert os.wait()[1] == 0
assert "altair" not in sys.modules and "scipy.stats" not in sys.modules
assert sys.getswitchinterval() == interval
"""


def test_the_import_survives_a_fork_and_leaves_no_stand_in():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True, timeout=120)


def test_only_changed_rows_or_limits_are_judged_again(tmp_path, monkeypatch):
    evidence = shop(days=60, late=0.5)
    first = gate.check(evidence, settings(tmp_path), ())
    with monkeypatch.context() as patch:
        patch.delattr(gate, "validate")
        assert gate.check(evidence, settings(tmp_path), ()).equals(first)
    assert "failed" in first["outcome"]
    assert "failed" not in gate.check(evidence, settings(tmp_path, max_late_share=1), ())["outcome"]
