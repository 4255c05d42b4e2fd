import numpy as np
import pytest

from benchmarks.methods.known_truth import recalls
from fitpipe.analyses.correction import PRECISION, RECALL, double_sample, gap_bias, stated_ranges

TRUE = np.array([[7.0, 5, 0.5], [4, 65, 6], [0.5, 5, 7]]) / 100
# The chance of each label, the last being an excluded return, for each true class.
LABELLING = np.array([[0.8, 0.1, 0, 0.1], [0.02, 0.9, 0.02, 0.06], [0, 0.3, 0.6, 0.1]])
JOINT = np.einsum("tp,tl->lpt", TRUE, LABELLING)


def sample(rng, lines, surveyed):
    counts = rng.multinomial(lines, JOINT.ravel()).reshape(1, *JOINT.shape)
    return counts.sum(-1), rng.binomial(counts, surveyed)


def test_a_full_survey_gives_the_true_rates():
    answers = JOINT[None] * 1e7
    rate = double_sample(answers.sum(-1), answers).rate[0]
    assert rate[RECALL] == pytest.approx(recalls(TRUE), abs=1e-4)
    assert rate[PRECISION] == pytest.approx(recalls(TRUE.T), abs=1e-4)


@pytest.mark.parametrize(("lines", "surveyed"), [(300_000, 0.03), (3_000, 0.04), (500, 1.0)])
def test_intervals_cover(lines, surveyed):
    rng, truth = np.random.default_rng(0), np.array([recalls(TRUE), recalls(TRUE.T)])
    runs = [double_sample(*sample(rng, lines, surveyed)) for _ in range(500)]
    # Wilson's interval holds the truth when the score test does not reject it.
    errors = [np.abs(run.rate - truth) / np.sqrt(truth * (1 - truth) / run.trials) for run in runs]
    assert (np.array(errors) <= 1.96).mean(axis=0).min() >= 0.92


def test_gap_bias_is_the_raw_gap_minus_the_true_one():
    rng, raw = np.random.default_rng(0), recalls(JOINT.sum(-1)[:3])
    samples = (sample(rng, 100_000, 0.03) for _ in range(400))
    bias, variance = np.array([gap_bias(lines[0], answers[0]) for lines, answers in samples]).T
    # The true recalls of the two misfits are equal, so the whole raw gap is bias.
    assert bias.mean() == pytest.approx(raw[2] - raw[0], abs=0.004)
    assert variance.mean() == pytest.approx(bias.var(), rel=0.3)


def test_a_class_that_is_never_predicted_has_no_precision():
    lines, answers = sample(np.random.default_rng(0), 10_000, 0.1)
    lines[:, :, 0], answers[:, :, 0] = 0, 0
    rate = double_sample(lines, answers).rate[0]
    assert rate[RECALL, 0] == 0
    assert np.isnan(rate[PRECISION, 0])


def test_the_right_stated_rates_undo_the_noise():
    true = TRUE * 1e6
    returned = true * np.array([[0.9], [0], [0.7]])
    false = returned.sum(1, keepdims=True) * 0.2 / 0.8 * true[1] / true[1].sum()
    cells = returned + false
    cells[1] = true.sum(0) - cells.sum(0)
    (exact,) = stated_ranges(cells[None], [(0.1, 0.1), (0.3, 0.3), (0.2, 0.2)])
    assert exact.rate[0] == pytest.approx(np.array([recalls(TRUE), recalls(TRUE.T)]))
    middle, *ends = stated_ranges(cells[None], [(0, 0.2), (0.2, 0.4), (0.1, 0.3)])
    assert middle.rate == pytest.approx(exact.rate)
    assert len(ends) == 8


def test_impossible_stated_rates_give_no_figure():
    rate = stated_ranges(TRUE[None] * 1e4, [(0.99, 0.99), (0.99, 0.99), (0, 0)])[0].rate
    assert np.isnan(rate[0, RECALL]).all()
