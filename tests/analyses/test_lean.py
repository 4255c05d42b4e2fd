import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.methods import lean as trials
from benchmarks.methods import planted
from fitpipe.analyses import lean


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    lines = planted.shop(rng, 50_000)
    lines = lines.with_columns(group=planted.names(rng.integers(200, size=lines.height)))
    model = planted.answers(rng, lines, recalls=(0.5, 0.85, 0.6), by_product=0)
    return trials.over_all_time(planted.analysed(lean.ANALYSIS, lines, {"m": model}, [["group"]]))


@pytest.mark.parametrize(
    ("offset", "side"), [(0.15, "misses_too_small"), (-0.15, "misses_too_large")]
)
def test_a_planted_offset_is_found_with_its_sign(offset, side):
    assert trials.trial(0, offset)["lean"][0] == side


@pytest.mark.parametrize("surveyed", [0, 0.05])
def test_a_symmetric_model_has_none_though_too_large_garments_are_kept_more(surveyed):
    assert set(trials.trial(0, surveyed=surveyed)["lean"]) == {"none"}


def test_feedback_clears_a_lean_that_label_noise_made():
    shop = {"lines": 150_000, "kept_too_small": 0.05, "kept_too_large": 0.7}
    assert trials.trial(0, **shop)["lean"][0] != "none"
    assert trials.trial(0, surveyed=0.05, **shop)["lean"][0] == "none"


def test_segments_share_the_error_rate_and_the_overall_row_stands_alone(rows):
    assert rows["lean_z"][:2].to_list() == pytest.approx(stats.norm.isf([0.025, 0.025 / 200]))
    assert rows["lean_low"][0] == pytest.approx(rows["miss_gap_low"][0])
    assert rows["lean"].eq("misses_too_small").equals(rows["lean_low"] > 0.05)
    assert (rows["lean"] != "none").sum() < (rows["miss_gap_low"] > 0.05).sum() / 5


def test_noise_shifts_and_widens_the_interval_of_its_own_model(rows):
    noise = pl.DataFrame({"model": ["m"], "bias": 0.06, "variance": 0.0004})
    before = rows.row(0, named=True)
    after = lean.derive(None, rows, noise)["segment_metrics"].row(0, named=True)
    reach = np.hypot(before["miss_gap"] - before["lean_low"], 1.96 * 0.02)
    assert after["lean_low"] == pytest.approx(before["miss_gap"] - 0.06 - reach, abs=1e-5)
    assert (before["lean"], after["lean"]) == ("misses_too_small", "none")
    other = lean.derive(None, rows, noise.with_columns(model=pl.lit("other")))["segment_metrics"]
    assert other["lean_low"][0] == pytest.approx(before["lean_low"])
