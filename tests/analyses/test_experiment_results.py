from datetime import date, timedelta

import polars as pl
import pytest

from benchmarks.methods import experiment_results as trials
from benchmarks.methods.harness import analysed
from fitpipe.analyses.experiment_results import ANALYSIS
from fitpipe.core.errors import InputError

N = pl.int_range(pl.len())
DAYS = [date(2026, 3, 2) + timedelta(n // 100) for n in range(2000)]
IS_A = pl.col("by_group") == "A"
# In every 100 lines, A has 50 with 10 size returns and B has 50 with 5. Each has 5 other returns.
LINES = pl.DataFrame({"order_date": DAYS, "by_group": ["A", "B"] * 1000}).with_columns(
    label=pl.when(pl.when(IS_A).then(20).otherwise(10) > N % 100)
    .then(pl.lit("too_small"))
    .when(N % 100 < 90)
    .then(pl.lit("fit"))
)
DECLARED = {"experiments": {"test": {"column": "group", "control": "A"}}}


def results(lines=LINES, flags=None, **settings):
    predictions = {
        model: lines.with_columns(predicted=pl.lit("fit"), **own)
        for model, own in (flags or {}).items()
    }
    return analysed([ANALYSIS], lines, predictions, **settings)


def test_rates_difference_returns_avoided_and_money():
    still_open = LINES.head(50).with_columns(is_closed=False)
    lines = pl.concat([LINES.with_columns(is_closed=True), still_open])
    found = results(lines, **DECLARED, return_cost=14.5, currency="EUR")
    control, arm = found["experiment_results"].to_dicts()
    assert (control["lines"], control["size_return_rate"], control["return_rate"]) == (
        1000,
        0.2,
        0.3,
    )
    assert (control["is_control"], control["size_return_difference"]) == (True, None)
    expected = {"size_return_difference": -0.1, "returns_avoided": 100, "saving": 1450}
    assert {name: arm[name] for name in expected} == pytest.approx(expected)
    ends = arm["size_return_difference_low"], arm["size_return_difference_high"]
    assert ends == pytest.approx((-0.131, -0.069), abs=0.004)
    assert (arm["verdict"], arm["currency"]) == ("fewer_size_returns", "EUR")


LATE = pl.col("order_date") >= date(2026, 3, 12)
ARMS = {
    "a model's holdout": ({"m": {"holdout": IS_A}}, [("m", "holdout", 1000), ("m", "shown", 1000)]),
    "a holdout that began later": (
        {"m": {"holdout": IS_A & LATE}},
        [("m", "holdout", 500), ("m", "shown", 500)],
    ),
    "advice that only some of its arm opened": (
        {"m": {"holdout": IS_A, "shown": ~IS_A & (pl.col("label") != "fit")}},
        [("m", "holdout", 1000), ("m", "shown", 1000)],
    ),
    "two advisors": (
        {"x": {"shown": IS_A}, "y": {"shown": ~IS_A}},
        [("x vs y", "x", 1000), ("x vs y", "y", 1000)],
    ),
    "one advisor after another": ({"x": {"shown": ~LATE}, "y": {"shown": LATE}}, []),
}


@pytest.mark.parametrize(("flags", "expected"), ARMS.values(), ids=ARMS)
def test_experiments_are_found_in_the_predictions(flags, expected):
    rows = results(flags=flags).get("experiment_results", pl.DataFrame()).to_dicts()
    assert [(row["experiment"], row["arm"], row["lines"]) for row in rows] == expected
    assert all(row["saving"] is None for row in rows)


NOT_RANDOM = {
    "order date": LINES.with_columns(
        by_group=pl.when(LATE).then(pl.lit("B")).otherwise(pl.lit("A"))
    ),
    "country": LINES.with_columns(by_country=(IS_A | (N % 3 == 0)).cast(pl.String)),
}


@pytest.mark.parametrize(("split", "lines"), NOT_RANDOM.items(), ids=NOT_RANDOM)
def test_arms_that_are_plainly_not_random_get_no_verdict(split, lines):
    rows = results(lines, **DECLARED, segments=["group", "country"])["experiment_results"]
    arm = rows.filter(dimension="all", arm="B")
    assert arm.select("unbalanced_by", "verdict", "returns_avoided").row() == (split, None, None)


def test_a_control_that_no_line_has_is_named():
    found = results(experiments={"test": {"column": "group", "control": 0}})
    assert found["analysis_notes"]["note"].item().endswith("another value. Found: A, B.")


def test_a_column_with_too_many_values_is_refused():
    with pytest.raises(InputError, match="2,000 different values"):
        results(LINES.with_columns(by_group=N), **DECLARED)


def test_an_experiment_cannot_take_a_live_models_name():
    with pytest.raises(InputError, match="Rename"):
        results(flags={"test": {"holdout": IS_A}}, **DECLARED)


def test_placebo_is_seldom_an_effect_and_a_real_one_is_covered():
    shop = {"size": 5000, "lines_each": 25, "holdout": 0.5}
    assert sum(map(trials.is_effect, trials.shown_arms(25, **shop))) <= 3
    assert sum(trials.covers(row, 0.5) for row in trials.shown_arms(25, cut=0.5, **shop)) >= 22
