from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.methods.decision_thresholds import rentals, trial
from benchmarks.methods.known_truth import analyse, by_month, score
from fitpipe.analyses import decision_thresholds
from fitpipe.core.classes import CLASSES
from fitpipe.core.settings.scoring import Costs
from fitpipe.demo import Shop, simulate

SHOP = Shop(lines=10_000, first_order=date(2026, 7, 1))


def frames(shop=SHOP, horizon=SHOP.last_order, **settings):
    months = by_month(score(simulate(shop), horizon))
    return analyse([decision_thresholds], months, horizon, **settings)


@pytest.fixture(scope="module")
def found():
    return frames()


@pytest.fixture(scope="module")
def lines():
    scored = score(simulate(SHOP), SHOP.last_order)
    exact = pl.col(pl.Float32).cast(pl.Float64).round(4)
    model = scored.models["v2"].with_columns(exact, *scored.lines.select("label", "order_date"))
    return model.drop_nulls()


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


def test_dearer_false_warnings_raise_the_thresholds(found):
    dear = frames(costs={"fit": {"too_small": 5, "too_large": 5}})["decision_thresholds"]
    for name in ("too_small_threshold", "too_large_threshold"):
        assert dear[name].item() > found["decision_thresholds"][name].item()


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
    assert "p_too_small" in found["analysis_notes"]["note"].item()


def test_thresholds_cost_less_for_both_boosted_models_of_the_rentals(shared_data):
    rows = rentals(shared_data / "renttherunway").filter(pl.col("model") != "always_fit")
    assert rows.height == 2
    assert (rows["saving_low"] > 0.05).all()
