"""A step's fingerprint covers the code that the step uses, and no other."""

import shutil

from fitpipe.core import fingerprint
from fitpipe.core.resources import PACKAGE, bundled

STEPS = ("pull", "label", "count", "build")
EDITS = {
    "sql/views/matrix_overall.sql": set(),
    "fitpipe/report/page.py": set(),
    "fitpipe/sources/dates.py": {"pull"},
    "fitpipe/labels/rules.py": {"label"},
    "fitpipe/metrics/fact_tables.py": {"count", "build"},
    "fitpipe/pipeline/stored_facts.py": {"count"},
    "fitpipe/analyses/alerts.py": {"build"},
    "sql/metrics/class_metrics.sql": {"build"},
}


def test_an_edit_changes_the_versions_of_the_steps_that_use_the_file(tmp_path, monkeypatch):
    shutil.copytree(PACKAGE, tmp_path / "fitpipe", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(bundled("sql"), tmp_path / "sql")
    monkeypatch.setattr(fingerprint, "PACKAGE", tmp_path / "fitpipe")
    monkeypatch.setattr(fingerprint, "bundled", lambda folder: tmp_path / folder)

    def versions():
        return {step: fingerprint.code_version.__wrapped__(step) for step in STEPS}

    for file, steps in EDITS.items():
        before = versions()
        (tmp_path / file).write_text((tmp_path / file).read_text() + "\n")
        assert {step for step, now in versions().items() if now != before[step]} == steps, file


def test_every_pattern_names_some_file():
    for pattern in (pattern for patterns in fingerprint._CODE.values() for pattern in patterns):
        root = bundled("sql").parent if pattern.startswith("sql/") else PACKAGE
        assert list(root.glob(pattern)), pattern
