"""What a release stored under kept/ opens whole in every later one."""

import json
import shutil
from pathlib import Path

import pytest

import fitpipe
from tests.shop import ANY_CHECK, AS_OF, grid, labels
from tests.store.released.write import export

RELEASED = sorted(path.parent for path in Path(__file__).parent.glob("released/*/history"))


@pytest.mark.parametrize("kept", RELEASED, ids=lambda kept: kept.name)
def test_history_backfills_and_accumulated_rows_survive_an_upgrade(tmp_path, kept):
    shutil.copytree(kept, tmp_path / "warehouse/kept")
    export(tmp_path, range(90, 110))
    result = fitpipe.run(tmp_path, as_of=AS_OF, accept=ANY_CHECK)

    assert set(labels(result)) == {f"o{n}" for n in range(110)}
    assert grid(result, "live") == [[0, 22, 0], [0, 66, 0], [0, 22, 0]]
    assert grid(result, "old model") == [[6, 0, 4], [18, 0, 12], [6, 0, 4]]

    records = [json.loads(file.read_text()) for file in (kept / "history").iterdir()]
    runs = dict(result.table("runs")["run_id", "outcome"].rows())
    assert runs == {result.record.run_id: "published"} | {
        record["run_id"]: record["outcome"] for record in records
    }
    assert set(runs.values()) == {"published", "history_only", "blocked"}
    history = result.table("metric_history").filter(model="live").sort("as_of")
    assert [(str(day), *rest) for day, *rest in history["as_of", "lines", "recall_fit"].rows()] == [
        ("2026-10-31", 100, 1.0),
        ("2026-11-30", 60, 1.0),
        ("2026-12-15", 100, 1.0),
        ("2026-12-31", 110, 1.0),
    ]
