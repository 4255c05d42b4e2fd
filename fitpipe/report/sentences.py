"""What the figures say about one model, in the words that the terminal and the report share.
The text is plain, and a sentence that does not apply is empty."""

from fitpipe.core.classes import CLASSES, FIT
from fitpipe.core.facts import FEWEST_SIZED, PRODUCT_HISTORY
from fitpipe.report.answer import Answer
from fitpipe.report.figures import (
    Row,
    count,
    counted,
    interval,
    number,
    percent,
    segment_name,
    spoken,
)
from fitpipe.report.model_summary import MatrixSet, Standing

WEAKEST_NAMED = 2
NO_BASIS = (
    "No verdict on cost: advice was shown and there is no holdout, so the lines of shoppers who "
    "obeyed it are missing from these figures."
)
_OUTCOMES = {
    "better": "beats",
    "worse": "does worse than",
    "unclear": "does not clearly beat",
    "same": "is no better than",
}
_LEANS = {
    "misses_too_small": "It leans towards missing too-small garments",
    "misses_too_large": "It leans towards missing too-large garments",
    "none": "It has no clear lean, which would take a gap beyond 5 points",
}
_UNCOUNTED = {
    "unlabelled_lines": "scored but without a label",
    "training_lines": "in its training period",
    "late_lines": "predicted too late to count",
    "unscored_lines": "with no usable prediction",
}


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def catches(matrices: MatrixSet) -> str:
    if not matrices.roles:
        present = (row for row in matrices.per_class if row["recall"] is not None)
        worst = min(present, key=lambda row: row["recall"], default=None)
        return (
            f"Recall is lowest for {worst['class']}: {percent(worst['recall'])}." if worst else ""
        )
    small, fit, large = (matrices.by_role[name]["recall"] for name in CLASSES)
    shares = {"too-small": small, "too-large": large}
    caught = [f"{percent(s)} of {name} garments" for name, s in shares.items() if s is not None]
    return joined(
        f"It catches {' and '.join(caught)}." if caught else "",
        *(f"No line is labelled {name}." for name, share in shares.items() if share is None),
        "" if fit is None else f"Of those that fit, {percent(1 - fit)} get a false warning.",
    )


def accuracy(matrices: MatrixSet) -> str:
    row = matrices.figures
    commonest = max(matrices.per_class, key=lambda own: own["support"])["class"]
    return (
        f"Accuracy {percent(row['accuracy'])}, against a baseline of "
        f"{percent(row['baseline_accuracy'])} for always answering {spoken(commonest)}. "
        f"Balanced accuracy {percent(row['balanced_accuracy'])}."
    )


def against_the_rest(figures: Row) -> str:
    """The four counts of `--positive`."""
    cells = (cell for cell in ("tp", "fn", "fp", "tn") if cell in figures)
    return ", ".join(f"{cell.upper()} {count(figures[cell])}" for cell in cells)


def cost(matrices: MatrixSet) -> str:
    """Whether the model beats the cheapest constant answer, which is usually fit."""
    row = matrices.figures
    if not matrices.roles or row["cost_per_line"] is None:
        return ""
    if not matrices.is_fair:
        return NO_BASIS
    constants, best, fit = (
        matrices.constant_costs,
        matrices.best_constant,
        matrices.roles.index(FIT),
    )
    answer = spoken(CLASSES[matrices.roles[best]])
    is_adjusted = row.get("unexplained_lines") and row["adjusted_cost_per_line"] is not None
    return joined(
        f"On cost, it {_OUTCOMES[matrices.against_constant]} always answering {answer}: "
        f"{number(row['cost_per_line'])} a line against {number(row['baseline_cost_per_line'])}.",
        "" if best == fit else f"Always answering fit costs {number(constants[fit])}.",
        f"With unexplained returns shared out, {number(row['adjusted_cost_per_line'])} against "
        f"{number(row['adjusted_baseline_cost_per_line'])}."
        if is_adjusted
        else "",
    )


def basis(standing: Standing) -> str:
    """Which lines the headline figures are of, where those are not all of the model's."""
    if not standing.verdict or standing.verdict.basis != "holdout":
        return ""
    lines = counted(standing.verdict.matrices.figures["lines"], "labelled line")
    return (
        f"Advice was shown, so these figures are of the holdout: {lines} that it could not reach."
    )


def history(standing: Standing) -> str:
    """Whether the model beats a lookup of each product's past returns."""
    verdict = standing.verdict
    if not verdict or not verdict.history or not (outcome := verdict.against_history):
        return ""
    row = verdict.history.figures
    return (
        f"It {_OUTCOMES[outcome]} {PRODUCT_HISTORY}, a lookup of each product's past returns: "
        f"{number(row['cost_a'])} a line against {number(row['cost_b'])}."
    )


def none_beats_history(answer: Answer) -> str:
    outcomes = [verdict.against_history for verdict in answer.ranking]
    if not outcomes or "better" in outcomes or None in outcomes:
        return ""
    return f"No model beats {PRODUCT_HISTORY}, a lookup of each product's past returns."


def sizes(standing: Standing) -> str:
    """How often a size model names the right size, and its misses that are gaps in the range."""
    if not standing.verdict or not (row := standing.verdict.sizes):
        return ""
    own, unaided = row["adjusted_exact_share"], row["adjusted_shopper_exact_share"]
    return joined(
        f"It names the right size for {percent(own)} of lines, against {percent(unaided)} for "
        f"shoppers unaided, and for {percent(row['misfit_exact_share'])} of the misfits."
        if unaided is not None and row["misfit_lines"] >= FEWEST_SIZED
        else "",
        f"Of its misses, {count(row['range_gap_lines'])} are gaps in the size range: no further "
        "size exists."
        if row["range_gap_lines"]
        else "",
    )


def lean(matrices: MatrixSet) -> str:
    row = matrices.figures
    if row.get("miss_gap") is None or not matrices.is_fair:
        return ""

    def points(*columns: str) -> str:
        return " to ".join(f"{100 * row[name]:+z.1f}" for name in columns)

    raw = points("miss_gap_low", "miss_gap_high")
    judged = raw if row.get("lean_low") is None else points("lean_low", "lean_high")
    noise = "" if judged == raw else f", or {judged} allowing for label noise"
    return (
        f"{_LEANS[row['lean']]}. The too-small miss rate minus the too-large is "
        f"{points('miss_gap')} points ({raw}{noise})."
    )


def thin(matrices: MatrixSet) -> str:
    warning = "Thin data: a class has fewer than 30 lines, so read the intervals."
    return warning if matrices.figures["is_sparse"] else ""


def weakest(standing: Standing) -> str:
    if not standing.matrices or not standing.segment_count or standing.matrices.is_constant:
        return ""
    found = "No segment is clearly worse than the rest."
    if standing.weak:
        found = (
            "No segment is clearly its weak spot: recall is lower only where the return rate "
            "differs, a value is missing or segments are thin."
        )
    if standing.weak_spots:
        worst: dict[str, Row] = {}
        for row in standing.weak_spots:
            worst.setdefault(segment_name(row), row)
        named = ", then ".join(map(_weakness, list(worst.values())[:WEAKEST_NAMED]))
        more = f", of {len(worst):,} weak segments" if len(worst) > WEAKEST_NAMED else ""
        found = f"It is weakest for {named}{more}."
    return joined(
        found,
        f"Too thin to judge, and so not shown to be fine: {standing.thin_count:,} of "
        f"{counted(standing.segment_count, 'segment')}."
        if standing.thin_count
        else "",
    )


def _weakness(row: Row) -> str:
    return (
        f"{segment_name(row)} ({spoken(row['class'], '-')} recall {percent(row['recall'])}, "
        f"against {percent(row['rest_recall'])} elsewhere)"
    )


def corrected(standing: Standing) -> str:
    rows = [r for r in standing.corrected if r["class"] != "fit" and r["recall"] is not None]
    if not rows or not standing.matrices or standing.matrices.is_constant:
        return ""
    is_surveyed = rows[0]["method"] == "feedback"
    basis = (
        counted(rows[0]["answers"], "survey answer") if is_surveyed else "the stated noise rates"
    )
    recalls = " and ".join(
        f"{percent(row['recall'])} for {spoken(row['class'])} ({interval(row, 'recall')})"
        for row in rows
    )
    return f"Corrected by {basis}, recall against true fit is about {recalls}."


def advice(standing: Standing) -> str:
    return standing.advice["finding"] if standing.advice else ""


def early(standing: Standing) -> str:
    if not (row := standing.early):
        return ""
    return (
        f"Provisional, from {counted(row['open_lines'], 'open line')} with "
        f"{percent(row['seen_share'])} of their returns in: recall should settle near "
        f"{percent(row['recall_too_small'])} for too small and {percent(row['recall_too_large'])} "
        f"for too large, and cost near {number(row['cost_per_line'])} a line "
        f"({number(row['cost_per_line_low'])} to {number(row['cost_per_line_high'])}), against "
        f"{number(row['baseline_cost_per_line'])} for the best constant answer."
    )


def is_mostly_open(standing: Standing) -> bool:
    """Whether the early estimate covers more lines than the matrix does."""
    closed = standing.matrices.figures["lines"] if standing.matrices else 0
    return bool(standing.early and standing.early["open_lines"] > closed)


def thresholds(standing: Standing) -> str:
    row = standing.thresholds
    if not row or row["saving_low"] is None or row["saving_low"] <= 0:
        return ""
    edges = {spoken(name): row[f"{name}_threshold"] for name in ("too_small", "too_large")}
    rule = ", else ".join(
        f"{name} from a probability of {edge:.2f}" for name, edge in edges.items() if edge <= 1
    )
    return (
        f"Answering {rule or 'fit every time'} would have cut the cost on orders since "
        f"{row['scored_from']} from {number(row['current_cost_per_line'])} to "
        f"{number(row['threshold_cost_per_line'])} a line."
    )


def uncounted(standing: Standing) -> str:
    """Why lines are missing from a model's matrix. Empty if it scored every labelled one."""
    row = standing.coverage or {}
    reasons = {name: words for name, words in _UNCOUNTED.items() if row.get(name)}
    if standing.matrices:
        reasons.pop("unlabelled_lines", None)
    parts = ", ".join(f"{counted(row[name], 'line')} {words}" for name, words in reasons.items())
    return parts and f"Not counted: {parts}."
