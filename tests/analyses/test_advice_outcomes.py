from dataclasses import replace

import polars as pl
import pytest

from benchmarks.methods.advice_outcomes import SHOP, trial
from benchmarks.methods.known_truth import analyse, score
from fitpipe.analyses import advice_outcomes
from fitpipe.demo import Shop, simulate

SMALL = Shop(lines=5_000)


def frames(shop=SMALL, change=lambda frame: frame):
    scored = score(simulate(shop), shop.last_order)
    scored = replace(scored, models=scored.models | {"v1": change(scored.models["v1"])})
    return analyse([advice_outcomes], [scored], shop.last_order)


def test_the_holdout_holds_steady_as_obedience_rises():
    free, obeyed = (
        trial(replace(SHOP, holdout=0.3, obedience=share)).row(0, named=True) for share in (0, 0.9)
    )
    for figure in ("holdout_recall_too_small", "holdout_recall_too_large", "false_warning_share"):
        assert obeyed[figure] == pytest.approx(free[figure], abs=0.04)
    assert obeyed["shown_recall_too_small"] < free["shown_recall_too_small"] - 0.4
    assert (free["hides_recall"], obeyed["hides_recall"]) == (False, True)
    assert "hides its hits" in obeyed["finding"]
    truly = obeyed["true_false_warning_share"]
    assert obeyed["corrected_false_warning_share"] == pytest.approx(truly, abs=0.04)


def test_rates_are_those_of_the_lines_that_saw_the_advice():
    scored = score(simulate(SMALL), SMALL.last_order)
    seen = scored.models["v1"].with_columns(scored.lines["label"]).drop_nulls().filter("shown")
    followed, misfit = seen["predicted"] == 1, seen["label"] != 1
    row = frames()["advice_outcomes"].row(0, named=True)
    assert row["shown_lines"] == seen.height
    assert row["followed_share"] == pytest.approx(followed.mean())
    assert row["followed_misfit_rate"] == pytest.approx(misfit.filter(followed).mean())
    assert row["overridden_misfit_rate"] == pytest.approx(misfit.filter(~followed).mean())
    assert row["corrected_false_warning_share"] is None


def test_every_model_has_a_holdout_matrix_and_only_the_shown_one_has_outcomes():
    found = frames()
    row = found["advice_outcomes"].select("model", "holdout_lines").row()
    lines = dict(found["holdout_cells"].group_by("model").agg(pl.sum("lines")).rows())
    assert row[0] == "v1"
    assert lines == dict.fromkeys(["v1", "v2", "always_fit"], row[1])


def test_a_holdout_flag_alone_means_that_the_rest_saw_the_advice():
    alone = frames(change=lambda frame: frame.drop("shown"))
    assert alone["advice_outcomes"].equals(frames()["advice_outcomes"])


NO_HOLDOUT = {
    "unshown lines need not be random": lambda frame: frame.drop("holdout"),
    "a line that saw advice is not held out": lambda frame: frame.with_columns(shown=True),
}


@pytest.mark.parametrize("change", NO_HOLDOUT.values(), ids=NO_HOLDOUT)
def test_without_a_holdout_it_asks_for_one(change):
    found = frames(change=change)
    assert found["holdout_cells"].is_empty()
    assert (
        found["advice_outcomes"].select("hides_recall", "false_warning_share").row() == (None,) * 2
    )
    assert "`holdout`" in found["analysis_notes"]["note"].item()


def test_without_shown_advice_it_says_what_it_needs():
    found = frames(replace(SMALL, shown=None))
    assert found["advice_outcomes"].is_empty()
    assert "`shown`" in found["analysis_notes"]["note"].item()
