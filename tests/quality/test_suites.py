import json

import pytest

from fitpipe.core.errors import InputError
from fitpipe.quality.gate import check
from fitpipe.quality.suites import validate_accept
from tests.quality.evidence import settings, shop

EVIDENCE = shop(days=60)


def between(column, severity="critical", **limits):
    kwargs = {"column": column, **limits}
    return {"type": "expect_column_values_to_be_between", "severity": severity, "kwargs": kwargs}


@pytest.fixture
def found(tmp_path):
    def run(frame, *expectations, accept=()):
        suite = {"name": "my checks", "expectations": expectations}
        (tmp_path / "mine.json").write_text(json.dumps(suite))
        results = check(EVIDENCE, settings(tmp_path, suites={frame: "mine.json"}), accept)
        return results.filter(check_name="my checks")

    return run


NO_ROWS = {"type": "expect_table_row_count_to_equal", "kwargs": {"value": 0}}
ONLY_V9 = {"row_condition": 'model=="v9"', "condition_parser": "pandas"}
AS_STATED = {
    "type": "expect_column_kl_divergence_to_be_less_than",
    "kwargs": {
        "column": "kind",
        "partition_object": {
            "values": ["orders", "returns", "predictions"],
            "weights": [0.3, 0.3, 0.4],
        },
        "threshold": 0.1,
    },
}
CASES = {
    "it holds": ("prediction_coverage", between("order_lines", min_value=1), "holds"),
    "on the labels": ("labels", between("returned_lines", max_value=0), "values fail"),
    "on measures": ("measures", between("late_returns", max_value=0.5), "holds"),
    "on dates": ("line_days", between("order_date", min_value="2025-01-06"), "holds"),
    "one that needs SciPy": ("read_rows", AS_STATED, "holds"),
    "it does not": ("prediction_coverage", between("order_lines", max_value=5), "60 of 60 values"),
    "no such column": ("row_days", between("rowz", min_value=1), "The columns are source"),
    "it raises": ("row_days", between("source", min_value=1), "could not run"),
    "an empty frame": ("segment_metrics", between("lines", min_value=1), "no value"),
    "an empty column": ("measures", between("vanished_days", max_value=1), "no value"),
    "no row meets the condition": (
        "prediction_coverage",
        between("order_lines", min_value=1, **ONLY_V9),
        "no value",
    ),
    "a frame that should be empty": ("rejected_rows", NO_ROWS, "holds"),
    "a frame that is not": ("read_rows", NO_ROWS, "found 3"),
}


@pytest.mark.parametrize(("frame", "expectation", "said"), CASES.values(), ids=CASES)
def test_a_users_expectation_passes_only_on_evidence(found, frame, expectation, said):
    (row,) = found(frame, expectation).to_dicts()
    assert said in row["message"]
    assert row["outcome"] == ("passed" if said == "holds" else "failed")


def test_each_failure_keeps_its_severity_and_can_be_accepted(found):
    suite = (between("rows", "warning", max_value=0), between("rows", min_value=0), NO_ROWS)
    assert found("read_rows", *suite).select("subject", "severity", "outcome").rows() == [
        ("expectation 3", "blocking", "failed"),
        ("expectation 1", "warning", "failed"),
    ]
    assert set(found("read_rows", *suite, accept=["my checks"])["outcome"]) == {"accepted"}


@pytest.mark.parametrize(
    "wrong",
    [
        {"type": "expect_column_values_to_be_beteen", "kwargs": {"column": "rows"}},
        between("rows", min_value=0, max_valeu=1),
        between("rows", max_value={"$PARAMETER": "nothing"}),
    ],
)
def test_a_misspelt_expectation_is_bad_input(found, wrong):
    with pytest.raises(InputError, match=r"mine\.json, expectation 2"):
        found("read_rows", between("rows", min_value=0), wrong)


UNREADABLE = {
    "absent": (None, "No such file"),
    "not JSON": ("{", "Invalid JSON"),
    "empty": ('{"name": "mine", "expectations": []}', "at least 1"),
    "a misspelt key": ('{"name": "a", "expectations": [{"type": "t", "kwarg": {}}]}', "kwarg"),
    "a taken name": ('{"name": "no_orders", "expectations": [{"type": "t"}]}', "Rename"),
}


@pytest.mark.parametrize(("text", "said"), UNREADABLE.values(), ids=UNREADABLE)
def test_an_unreadable_suite_is_refused_before_any_work(tmp_path, text, said):
    if text:
        (tmp_path / "mine.json").write_text(text)
    with pytest.raises(InputError, match=rf"mine\.json: .*{said}"):
        validate_accept(settings(tmp_path, suites={"row_days": "mine.json"}), ())


def test_an_unknown_check_is_refused_with_the_real_ones():
    validate_accept(settings(), ["lost_history"])
    with pytest.raises(InputError, match=r'"lost".*lost_history'):
        validate_accept(settings(), ["lost"])
