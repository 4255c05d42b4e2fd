"""A release in a terminal: what `fitpipe show` prints."""

from rich.console import Console

from fitpipe.report import label_summary, products, sentences
from fitpipe.report.answer import Verdict
from fitpipe.report.figures import Row, counted, percent
from fitpipe.report.headline import headline
from fitpipe.report.model_summary import Standing
from fitpipe.report.overview import Overview
from fitpipe.report.terminal import print_grid, print_lines, print_matrix, print_table
from fitpipe.store import Release

# With these, the summary stays in 40 lines unless much needs action.
MOST_OTHERS = 8
MOST_PRODUCTS = 3


def print_summary(
    out: Console,
    release: Release,
    grain: str = "all",
    model: str | None = None,
    selection: str = "",
) -> None:
    """The answer, or all about one model. `selection` names the orders of a recounted release."""
    overview = Overview(release, grain, selection=selection)
    if model is None:
        _print_answer(out, overview)
        # A shop without a model came for its products.
        parts = (_print_models, _print_products)
        for part in parts if overview.candidates else reversed(parts):
            part(out, overview)
    else:
        _print_model(out, overview, overview.standing(model))
    _print_actions(out, overview)
    if model is None and (first := next(iter(overview.models), None)):
        print_lines(out, f"More: `fitpipe show --model {first}`, or `fitpipe report`.")


def summary_data(
    release: Release, grain: str = "all", model: str | None = None, selection: str = ""
) -> Row:
    """The same as data. A model's figures are on its `basis`, and distorted if it has none."""
    overview = Overview(release, grain, selection=selection)
    names = overview.models if model is None else [overview.standing(model).name]
    answer, head = overview.answer, headline(overview)
    return {
        "as_of": release.as_of,
        "grain": grain,
        "selection": selection or None,
        "verdict": vars(head) | {"basis": answer.basis},
        "models": [_model_data(name, answer.verdict(name)) for name in names],
        "effects": [vars(effect) | {"sentence": effect.sentence} for effect in answer.effects],
        "returns": overview.returns,
        "products": None if selection else products.flagged_products(release).to_dicts(),
        "findings": overview.findings,
    }


def _model_data(name: str, verdict: Verdict | None) -> Row:
    own = verdict and verdict.matrices
    return {
        "model": name,
        "basis": verdict and verdict.basis,
        "against_constant": verdict and verdict.against_constant,
        "against_history": verdict and verdict.against_history,
        "matrix": own and own.grid,
        "per_class": own and own.by_role,
        "metrics": own and own.figures,
    }


def _scope(overview: Overview) -> str:
    parts = [
        f"as of {overview.release.as_of}",
        "the latest 28 closed days" * (overview.grain == "recent"),
        overview.selection and f"only orders: {overview.selection}",
    ]
    return "; ".join(filter(None, parts))


def _print_answer(out: Console, overview: Overview) -> None:
    head = headline(overview)
    print_lines(out, f"{head.title} ({_scope(overview)})", style="bold")
    print_lines(out, *head.reasons, *(effect.brief for effect in overview.answer.effects))
    out.print()


def _print_models(out: Console, overview: Overview) -> None:
    """The first model's matrix, and a line for each of the others."""
    answer, others = overview.answer, overview.models
    if best := next(iter(answer.ranking), answer.history):
        print_lines(out, f"{best.model}: {sentences.lines_judged(best)}", style="bold")
        print_grid(out, best.matrices, with_recall=True)
        others = [name for name in others if name != best.model]
    if not answer.ranking:
        for standing in map(overview.standing, others[:MOST_OTHERS]):
            why = sentences.joined(sentences.uncounted(standing), sentences.early(standing))
            print_lines(out, f"{standing.name}: no labelled line yet. {why}".strip())
        return
    if not others:
        return
    rows = [_model_row(name, answer.verdict(name)) for name in others[:MOST_OTHERS]]
    headers = ["other models", "cost against a constant", "recall: too_small", "fit", "too_large"]
    print_table(out, headers, rows, text_columns=2)
    if more := others[MOST_OTHERS:]:
        print_lines(out, f"And {counted(len(more), 'more model')}: --format json gives them all.")


def _model_row(name: str, verdict: Verdict | None) -> list[str]:
    if not verdict:
        return [name, "no labelled line yet"]
    recalls = (percent(row["recall"]) for row in verdict.matrices.per_class if verdict.basis)
    return [name, sentences.cost_in_short(verdict.matrices), *recalls]


def _print_products(out: Console, overview: Overview) -> None:
    # A product's flag is of all its orders, so a selection has none.
    flagged = products.flagged_products(overview.release)
    if overview.selection or flagged.is_empty():
        return
    total = f"{flagged.height:,} flagged; `fitpipe products` lists them"
    print_lines(out, f"Products to fix first ({total})", style="bold")
    worst = flagged.head(MOST_PRODUCTS).iter_rows(named=True)
    print_lines(out, *(f"{products.name(row)} {products.finding(row)}" for row in worst))
    out.print()


def _print_model(out: Console, overview: Overview, standing: Standing) -> None:
    early = sentences.early(standing) if sentences.is_mostly_open(standing) else ""
    uncounted = "" if overview.grain == "recent" else sentences.uncounted(standing)
    if not (verdict := standing.verdict):
        title = f"{standing.name}: no labelled line yet ({_scope(overview)})."
        print_lines(out, sentences.joined(title, uncounted), early)
        return
    title = f"{standing.name}: {sentences.lines_judged(verdict)} ({_scope(overview)})"
    print_matrix(out, title, verdict.matrices, beside_recall=sentences.advice(standing))
    pair = overview.answer.comparison
    print_lines(
        out,
        sentences.history(verdict),
        pair.verdict if pair and standing.name in (pair.first, pair.second) else "",
        sentences.sizes(standing),
        *(effect.sentence for effect in overview.effects_of(standing.name)),
        uncounted,
    )
    of_all_lines = [
        "" if overview.selection else sentences.weakest(standing),
        sentences.corrected(standing),
        sentences.thresholds(standing),
        early,
    ]
    if any(of_all_lines):
        out.print()
        print_lines(out, sentences.distortion(standing), *of_all_lines)
    if overview.lines(status="labelled"):
        out.print()
        print_lines(out, label_summary.no_misfits(overview), label_summary.labels(overview))
        print_lines(out, label_summary.noise(overview))


def _print_actions(out: Console, overview: Overview) -> None:
    actions = [
        *(
            f"{label_summary.check_title(row)} ({'accepted: ' * (row['outcome'] == 'accepted')}"
            f"{row['check_name']}). {' '.join(row['message'].splitlines())}"
            for row in overview.findings
        ),
        label_summary.unused_rows(overview),
        *label_summary.needs(overview),
    ]
    if any(actions):
        print_lines(out, "Needs action", style="bold")
        print_lines(out, *(f"- {action}" for action in actions if action))
