"""What a release concludes, as data: which model is ahead, on what basis, and what advice did."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from math import inf

from polars import col

from fitpipe.core.facts import PRODUCT_HISTORY
from fitpipe.report.comparison import Comparison, compare
from fitpipe.report.effects import Effect, effects
from fitpipe.report.figures import Row
from fitpipe.report.model_summary import IS_OVERALL, MatrixSet, Outcome, read_matrices
from fitpipe.store import Release

HOLDOUT_TABLES = ("holdout_cells", "holdout_class_metrics", "holdout_metrics")


@dataclass(frozen=True)
class Verdict:
    """How one model did."""

    model: str
    # `all_lines`, `holdout`, or None where advice distorts every line.
    basis: str | None
    # The overall matrix on that basis. Without a basis it is of all lines, and not `is_fair`.
    matrices: MatrixSet
    # Gives `history`, which with many models is too slow to read for them all.
    read_history: Callable[[], Comparison] | None
    # Its overall row of size_accuracy, if it recommends sizes.
    sizes: Row | None

    @cached_property
    def history(self) -> Comparison | None:
        """Its overall comparison with product_history, from its own side."""
        return self.read_history() if self.read_history else None

    @property
    def against_constant(self) -> Outcome | None:
        """Against the cheapest constant answer. None without a basis."""
        return self.matrices.against_constant if self.basis else None

    @property
    def against_history(self) -> Outcome | None:
        """Against product_history. None without that model, or without a fair comparison."""
        if not self.history or not self.history.basis:
            return None
        winner = self.history.winner
        return "unclear" if winner is None else "better" if winner == self.model else "worse"


@dataclass(frozen=True)
class Answer:
    # The candidates that scored a labelled line, best first. If none has a basis, those whose
    # advice is shown come first.
    ranking: list[Verdict]
    # product_history's own figures. It is a baseline, and never ranked.
    history: Verdict | None
    # The first of the ranking against the second, overall.
    comparison: Comparison | None
    # What each arm of each experiment did to returns, over all time.
    effects: list[Effect]

    @property
    def winner(self) -> str | None:
        return self.comparison.winner if self.comparison else None

    @property
    def basis(self) -> str | None:
        if self.comparison:
            return self.comparison.basis
        return self.ranking[0].basis if self.ranking else None

    @property
    def is_ranked(self) -> bool:
        """Whether the order of `ranking` means anything."""
        return any(verdict.basis for verdict in self.ranking)

    def verdict(self, model: str) -> Verdict | None:
        every = [*self.ranking, *filter(None, [self.history])]
        return next((verdict for verdict in every if verdict.model == model), None)


def answer(release: Release, grain: str = "all") -> Answer:
    """The conclusions for the `all` or the `recent` period."""
    pairs = release.scan("model_comparisons").filter(IS_OVERALL, grain=grain)
    winners = {
        (a, b): w for a, b, w in pairs.select("model_a", "model_b", "winner").collect().rows()
    }
    sizes = release.scan("size_accuracy").filter(IS_OVERALL, grain=grain).collect()
    sized = {row["model"]: row for row in sizes.to_dicts()}
    held_out = read_matrices(release, grain, HOLDOUT_TABLES)
    advised = release.scan("holdout_metrics").filter(grain=grain).select(col("model")).collect()
    live = release.scan("advice_outcomes").filter(IS_OVERALL, grain=grain).collect()["model"]
    if advised.is_empty() and live.len():
        # The first release has no holdout_metrics, and so no figure that advice did not reach.
        advised = release.scan("prediction_coverage").select(col("model")).collect()

    overall = partial(compare, release, grain=grain, by_segment=False)

    def judge(model: str, matrices: MatrixSet) -> Verdict:
        basis = (
            "holdout" if model in held_out else None if model in advised["model"] else "all_lines"
        )
        matrices = held_out.get(model, matrices if basis else matrices.distorted())
        has_history = tuple(sorted((model, PRODUCT_HISTORY))) in winners
        history = partial(overall, model, PRODUCT_HISTORY) if has_history else None
        return Verdict(model, basis, matrices, history, sized.get(model))

    every = read_matrices(release, grain)
    verdicts = {m: judge(m, every[m]) for m in sorted(every, key=lambda m: (m not in live, m))}
    history = verdicts.pop(PRODUCT_HISTORY, None)
    ranking = _ranked(verdicts, winners)
    comparison = None
    if ranking[1:]:
        comparison = overall(ranking[0].model, ranking[1].model)
    if comparison and comparison.winner == comparison.second:
        ranking[:2] = ranking[1], ranking[0]
        comparison = overall(comparison.second, comparison.first)
    return Answer(ranking, history, comparison, effects(release))


def _ranked(
    verdicts: dict[str, Verdict], winners: dict[tuple[str, str], str | None]
) -> list[Verdict]:
    """Models may have scored different lines, so where every pair was compared those verdicts
    decide, and only then the cost as a share of the baseline's."""
    among = {pair: winner for pair, winner in winners.items() if set(pair) <= set(verdicts)}
    is_complete = len(among) == len(verdicts) * (len(verdicts) - 1) // 2

    def rank(verdict: Verdict) -> tuple[float, ...]:
        if not verdict.basis:
            return (inf,)
        row, model = verdict.matrices.figures, verdict.model
        losses = sum(model in pair and won not in (None, model) for pair, won in among.items())
        cost, baseline = row["adjusted_cost_per_line"], row["adjusted_baseline_cost_per_line"]
        return row["is_sparse"], losses * is_complete, cost / baseline if baseline else inf

    return sorted(verdicts.values(), key=rank)
