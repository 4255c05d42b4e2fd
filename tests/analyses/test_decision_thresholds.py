from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.methods.decision_thresholds import rentals, trial
from benchmarks.methods.harness import analysed
from benchmarks.methods.known_truth import facts
from fitpipe.analyses.decision_thresholds import ANALYSIS
from fitpipe.core.classes import CLASSES
from fitpipe.core.facts import CLASS, PRODUCT_HISTORY
from fitpipe.core.settings.scoring import Costs
from fitpipe.demo import Shop, simulate

SHOP = Shop(lines=10_000, first_order=date(2026, 7, 1))
COSTS = {"fit": {"too_large": 2}, "too_large": {"too_small": 3.5}}


def frames(shop=SHOP, horizon=SHOP.last_order, **settings):
    return analysed([ANALYSIS], *facts(simulate(shop), horizon), **settings)


def in_two_months(small, large, labels, model="m", **settings):
    """The analysis of these lines, 200 times over in each of two months."""
    rows = pl.DataFrame({"p_too_small": small, "p_too_large": large, "label": labels})
    days = pl.DataFrame({"order_date": [date(2026, 1, 5), date(2026, 2, 5)] * 200})
    rows = rows.join(days, how="cross").with_columns(p_fit=0.0, predicted=pl.lit("fit"))
    return analysed([ANALYSIS], rows, {model: rows}, **settings)


@pytest.fixture(scope="module")
def found():
    return frames()


@pytest.fixture(scope="module")
def lines():
    lines, models = facts(simulate(SHOP), SHOP.last_order)
    rows = models["v2"].select("predicted", "^p_.*$", *lines.select("label", "order_date"))
    exact = pl.col("^p_.*$").cast(pl.Float64).round(4)
    codes = pl.col("predicted", "label").cast(CLASS).to_physical()
    return rows.with_columns(exact, codes).drop_nulls()


@pytest.mark.parametrize("seed", range(2))
def test_no_other_thresholds_cost_less(seed):
    rng = np.random.default_rng(seed)
    small, large, label = rng.integers((12, 12, 3), size=(60, 3)).T
    label[rng.random(60) < 0.6] = 1
    found = in_two_months(small / 100, large / 100, pl.Series(CLASSES)[label], costs=COSTS)
    costs = np.array(Costs.model_validate(COSTS).matrix())
    least = min(
        costs[label, np.where(small >= from_small, 0, np.where(large >= from_large, 2, 1))].mean()
        for from_small, from_large in np.ndindex(13, 13)
    )
    assert found["decision_thresholds"]["threshold_cost_per_line"].item() == pytest.approx(least)


def test_where_all_fit_it_never_warns():
    found = in_two_months([1.0, 0.0], [0.0, 1.0], "fit")["decision_thresholds"]
    assert found.select("too_small_threshold", "too_large_threshold").row(0) == (1.01, 1.01)


def test_the_built_in_baseline_gets_none():
    assert list(in_two_months([0.5], [0.1], "fit", PRODUCT_HISTORY)) == ["analysis_notes"]


def test_applying_the_published_thresholds_gives_the_published_cost(found, lines):
    row = found["decision_thresholds"].row(0, named=True)
    later = lines.filter(pl.col("order_date") >= row["scored_from"])
    says = [later[f"p_{name}"] >= row[f"{name}_threshold"] for name in ("too_small", "too_large")]
    costs = np.array(Costs().matrix())[later["label"].to_numpy()]
    paid = {"threshold": np.select([s.to_numpy() for s in says], [0, 2], 1)}
    for name, answers in (paid | {"current": later["predicted"].to_numpy()}).items():
        cost = costs[np.arange(later.height), answers].mean()
        assert row[f"{name}_cost_per_line"] == pytest.approx(cost)
    assert row["scored_lines"] == later.height == pytest.approx(lines.height / 2, rel=0.2)
    assert row["saving_low"] > 0


@pytest.mark.parametrize(("code", "name"), list(enumerate(CLASSES)))
def test_auc_and_calibration_are_those_of_the_lines(found, lines, code, name):
    is_class, chance = lines["label"] == code, lines[f"p_{name}"]
    auc = found["decision_thresholds"][f"auc_{name}"].item()
    assert auc == pytest.approx(roc_auc_score(is_class, chance), abs=0.001)
    top = found["calibration"].filter(pl.col("class") == name).row(-1, named=True)
    inside = chance >= 0.8995
    assert top["lines"] == inside.sum()
    assert top["observed_share"] == pytest.approx(is_class.filter(inside).mean())
    assert top["mean_probability"] == pytest.approx(chance.filter(inside).mean(), abs=0.0005)


def test_thresholds_that_no_longer_suit_the_model_show_a_loss():
    assert trial(0, offset=0.5, later_offset=-0.5, lines=6_000)["saving_high"].item() < 0


def test_one_month_gives_auc_and_no_thresholds():
    found = frames(replace(SHOP, first_order=date(2026, 12, 1)), date(2027, 6, 1))
    row = found["decision_thresholds"].row(0, named=True)
    assert (row["too_small_threshold"], row["saving"]) == (None, None)
    assert row["auc_too_small"] > 0.5
    assert "later months" in found["analysis_notes"]["note"].item()


def test_without_probabilities_it_says_what_it_needs():
    found = frames(replace(SHOP, models=SHOP.models[:1]))
    assert list(found) == ["analysis_notes"]
    assert "p_too_small" in found["analysis_notes"].filter("is_unused")["note"].item()


def test_thresholds_cost_less_for_both_boosted_models_of_the_rentals(shared_data):
    rows = rentals(shared_data / "renttherunway").filter(pl.col("model") != "always_fit")
    assert rows.height == 2
    assert (rows["saving_low"] > 0.05).all()
