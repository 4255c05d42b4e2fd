"""The answer in a merchandiser's words: the top of the report and of the terminal's summary."""

from dataclasses import dataclass

from fitpipe.report import label_summary, sentences
from fitpipe.report.answer import Answer, Verdict
from fitpipe.report.figures import Row, counted, percent
from fitpipe.report.overview import Overview

NO_HOLDOUT = (
    "Advice was shown and there is no holdout. A warning that is obeyed leaves no order, so these "
    "figures can make the worse model look better. Show a random share of shoppers no advice, and "
    "log their predictions with `holdout` true."
)
NOT_COUNTED = (
    "Advice was shown, and an earlier fitpipe counted no holdout. Run `fitpipe run` again."
)


@dataclass(frozen=True)
class Headline:
    title: str
    reasons: list[str]
    # The model to use. None unless it beats the runner-up and the baselines.
    model: str | None = None


def headline(overview: Overview) -> Headline:
    answer = overview.answer
    if not overview.candidates and overview.returns:
        return _without_a_model(overview.returns, answer.history)
    if why := label_summary.nothing_to_judge(overview) or label_summary.no_misfits(overview):
        return Headline("No verdict yet", [why])
    if not answer.is_ranked:
        why = NO_HOLDOUT if overview.rows("holdout_metrics") else NOT_COUNTED
        return Headline("No verdict on which model to use", [why])
    title, model = _choice(answer)
    best, pair = answer.ranking[0], answer.comparison
    reasons = [
        sentences.rival(pair) if pair else "",
        sentences.cost(best.matrices, best.model),
        sentences.history(best, best.model),
        sentences.thin(best.matrices),
        _worsened(overview, best.model),
    ]
    return Headline(title, list(filter(None, reasons)), model)


def _worsened(overview: Overview, model: str) -> str:
    """The verdict is of all time, so it would hide that the model's latest change was a fall."""
    alerts = overview.rows("alerts", model=model)
    latest = max(alerts, key=lambda row: row["period_start"], default=None)
    return f"Take care: {latest['message']}" if latest and latest["is_worse"] else ""


def _choice(answer: Answer) -> tuple[str, str | None]:
    """The title, and the model to use if there is one. First place alone is no verdict."""
    best, pair = answer.ranking[0], answer.comparison
    if all(verdict.against_constant != "better" for verdict in answer.ranking):
        return "No model is clearly better than using none", None
    if sentences.none_beats_history(answer):
        return "No model beats a lookup of past returns yet", None
    if pair and not pair.basis:
        return "No verdict on which model to use", None
    if pair and not pair.winner:
        return f"No clear winner between {pair.first} and {pair.second}", None
    if best.against_constant != "better" or best.against_history not in ("better", None):
        return f"{best.model} leads, but does not clearly beat the baselines", None
    return f"Use model {best.model}", best.model


def _without_a_model(returns: Row, history: Verdict | None) -> Headline:
    for_size = returns["too_small_rate"] + returns["too_large_rate"]
    title = f"{percent(for_size)} of what you sell comes back for size"
    reasons = [came_back(returns), "No model has been judged, since there are no predictions."]
    if history:
        reasons[-1] = sentences.joined(
            f"The score for a first model to beat is that of {sentences.HISTORY}.",
            sentences.catches(history.matrices),
            sentences.cost(history.matrices),
        )
    if not for_size and returns["unexplained_lines"]:
        title = f"{percent(returns['return_rate'])} of what you sell comes back"
        reasons = [reasons[0], label_summary.MAP_REASONS]
    return Headline(title, reasons)


def came_back(returns: Row) -> str:
    """A row of `return_rates`."""
    unexplained = f", and {percent(returns['unexplained_rate'])} with no clear reason"
    return (
        f"Of {counted(returns['lines'], 'order line')} whose return window has closed, "
        f"{percent(returns['return_rate'])} came back: {percent(returns['too_small_rate'])} as too "
        f"small, {percent(returns['too_large_rate'])} as too large"
        f"{unexplained if returns['unexplained_lines'] else ''}."
    )
