"""`compare`, `experiments` and the summary's verdict, on shops whose advice is obeyed."""

import json
from dataclasses import replace
from datetime import date

import polars as pl
import pytest
from click.testing import CliRunner

import fitpipe
from fitpipe.cli import main
from fitpipe.core.facts import PRODUCT_HISTORY
from fitpipe.demo import FitModel, Shop, simulate
from fitpipe.report.answer import answer
from tests import shop as small

SHOP = Shop(
    lines=30_000,
    last_order=date(2026, 4, 30),
    models=(FitModel("live", skill=0.92), FitModel("shadow", skill=0.8)),
    shown="live",
    obedience=0.9,
    holdout=0.3,
)
SETTINGS = 'currency = "EUR"\nreturn_cost = 10\nexperiments.coin = {column = "coin", control = 0}\n'


def asking(config):
    return lambda words: CliRunner().invoke(main, [*words.split(), "--config", str(config)])


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """`twin` is `shadow` on every other line, and `coin` splits the customers to no effect."""
    shop = simulate(SHOP)
    twin = (
        shop.predictions.filter(model="shadow").gather_every(2).with_columns(model=pl.lit("twin"))
    )
    orders = shop.orders.with_columns(coin=pl.col("customer_id").str.tail(1).cast(int) % 2)
    shop = replace(shop, orders=orders, predictions=pl.concat([shop.predictions, twin]))
    config = shop.write(tmp_path_factory.mktemp("shop"))
    config.write_text(SETTINGS + config.read_text())
    return config


@pytest.fixture(scope="module")
def result(config):
    return fitpipe.run(config=config, as_of=SHOP.last_order)


@pytest.fixture
def ask(config, result):
    return asking(config)


def test_the_answer_rests_on_the_holdout_where_all_lines_mislead(result, ask):
    found = answer(result.release)
    assert (found.winner, found.basis) == ("live", "holdout")
    assert found.ranking[0].against_constant == "better"
    assert PRODUCT_HISTORY not in [verdict.model for verdict in found.ranking]
    rows = result.table("class_metrics").filter(grain="all", dimension="all", class_order=0)
    recalls = dict(rows.select("model", "recall").rows())
    assert recalls["live"] < found.ranking[0].matrices.per_class[0]["recall"] - 0.2
    summary = ask("show").stdout
    assert f"{found.ranking[0].matrices.per_class[0]['recall']:.1%}" in summary
    assert "overridden" not in summary


def test_the_verdict_is_the_same_from_either_side(ask):
    ahead, behind = ask("compare live shadow").stdout, ask("compare shadow live").stdout
    for words in (ahead, behind):
        assert words.startswith("live is better than shadow.")
        assert "of the holdout" in words
    assert "a difference of -" in ahead
    assert "live catches more too-small garments" in ahead
    assert "a difference of +" in behind
    assert "shadow catches fewer too-small garments" in behind


def test_the_verdict_says_what_each_model_left_unscored(ask, result):
    rows = result.table("segment_metrics").filter(grain="all", dimension="all")
    lines = dict(rows.select("model", "lines").rows())
    words = ask("compare twin shadow").stdout
    assert words.startswith("No clear winner")
    assert "shadow scored every labelled line" in words
    assert f"twin is not judged on {lines['shadow'] - lines['twin']:,} labelled lines" in words


STATUSES = {
    "shadow live": 0,
    "live shadow --gate": 0,
    "live shadow --gate --grain recent": 0,
    "shadow live --gate --format json": 4,
    "twin shadow --gate": 5,
    "twin shadow --margin 0.01": 0,
    "shadow live --margin 0.01": 4,
    "live shadow --gate --from 2026-04-25": 5,
    "live live": 2,
    "live missing": 2,
    "live shadow --segment category": 2,
    "live shadow --segment colour=red": 2,
    "live shadow --from 2026-03-01 --to 2026-02-01": 2,
}


@pytest.mark.parametrize(("words", "status"), STATUSES.items())
def test_exit_status(ask, words, status):
    assert ask(f"compare {words}").exit_code == status


def test_counting_again_gives_the_published_figures(ask, result):
    def figures(words):
        return json.loads(ask(f"compare live shadow --format json {words}").stdout)["figures"]

    assert figures("--from 2026-01-01") == figures("")
    pair = result.table("model_comparisons").filter(model_a="live", model_b="shadow", grain="all")
    published = pair.filter(dimension="category", segment="jeans").row(0, named=True)
    jeans = figures("--segment category=Jeans")
    assert all(jeans[name] == published[name] for name in ("shared_lines", "cost_a", "cost_b"))


def test_experiments_say_what_advice_did_and_what_cannot_be_seen(ask):
    words = ask("experiments").stdout
    assert "Showing live's advice cut size returns" in words
    assert "EUR" in words
    assert "coin: 1 made no clear difference" in words
    assert "Lost sales cannot be seen" in words
    verdicts = [
        each["arm"]["verdict"] for each in json.loads(ask("experiments --format json").stdout)
    ]
    assert verdicts == ["unclear", "fewer_size_returns"]


def test_without_a_holdout_nothing_is_ranked_and_any_pair_of_many_models_is_answered(tmp_path):
    orders = [str(n) for n in range(100)]
    predictions = [
        small.said(order, "too_small" if at == 7 else "fit", model=f"m{at}", shown=at == 0)
        for order in orders
        for at in range(8)
    ]
    returns = [small.returned(order) for order in orders[:50]]
    shop = small.Shop(
        tmp_path, orders=[*map(small.line, orders)], returns=returns, predictions=predictions
    )
    result, ask = shop.run(), asking(shop.config)
    assert result.table("model_comparisons").filter(model_a="m0", model_b="m7").is_empty()
    found = answer(result.release)
    assert (found.winner, found.is_ranked, found.ranking[7].against_constant) == (None, False, None)
    asked = ask("compare m7 m0 --margin 9")
    assert asked.exit_code == 5
    assert "m0's advice was shown and there is no holdout" in asked.stdout
    assert "A holdout of at least" in asked.stdout
    assert " beats " not in ask("show").stdout
