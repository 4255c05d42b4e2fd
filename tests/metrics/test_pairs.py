from fitpipe.core.facts import PRODUCT_HISTORY
from fitpipe.metrics.pairs import compared_pairs

MODELS = [f"m{n * 7 % 60:02}" for n in range(60)]


def test_a_few_models_get_every_pair_and_many_grow_with_their_number():
    assert len(compared_pairs([*MODELS[:6], PRODUCT_HISTORY])) == 21
    assert len(compared_pairs([*MODELS, PRODUCT_HISTORY])) == 59 + 60


def test_a_new_model_is_in_every_new_pair():
    for at, model in enumerate(MODELS):
        before = [*MODELS[:at], PRODUCT_HISTORY]
        added = set(compared_pairs([*before, model])) - set(compared_pairs(before))
        assert (model, PRODUCT_HISTORY) in added
        assert all(model in pair for pair in added)
