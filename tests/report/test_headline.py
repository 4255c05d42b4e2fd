from types import SimpleNamespace

import pytest

from fitpipe.report.answer import Answer
from fitpipe.report.headline import _choice

GOOD = ("better", "better")
# Each model against the constant and against product_history; the pair's basis and winner; a title.
CHOICES = {
    "a clear win": ([GOOD, GOOD], ("all_lines", "a"), "Use model a"),
    "the only model": ([GOOD], None, "Use model a"),
    "no product_history": ([("better", None)], None, "Use model a"),
    "first place alone": ([GOOD, GOOD], ("holdout", None), "No clear winner between a and b"),
    "never compared": ([GOOD, GOOD], (None, None), "No verdict on which model to use"),
    "the best of a bad lot": (
        [("unclear", "better"), ("worse", "worse")],
        ("all_lines", "a"),
        "No model is clearly better than using none",
    ),
    "the lookup is as good": (
        [("better", "unclear"), ("better", "worse")],
        ("all_lines", "a"),
        "No model beats a lookup of past returns yet",
    ),
    "only the runner-up beats it": (
        [("better", "unclear"), GOOD],
        ("all_lines", "a"),
        "a leads, but does not clearly beat the baselines",
    ),
}


@pytest.mark.parametrize(("models", "pair", "title"), CHOICES.values(), ids=CHOICES)
def test_a_model_is_named_only_if_it_beats_the_runner_up_and_the_baselines(models, pair, title):
    ranking = [
        SimpleNamespace(model=name, against_constant=constant, against_history=history)
        for name, (constant, history) in zip("ab", models, strict=False)
    ]
    comparison = pair and SimpleNamespace(first="a", second="b", basis=pair[0], winner=pair[1])
    chosen = "a" if title.startswith("Use") else None
    assert _choice(Answer(ranking, None, comparison, [])) == (title, chosen)
