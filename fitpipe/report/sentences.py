"""What the figures say about one model, in the words that the terminal and the report share.
The text is plain, and a sentence that does not apply is empty."""

from fitpipe.core.classes import CLASSES, FIT
from fitpipe.core.facts import FEWEST_SIZED, PRODUCT_HISTORY
from fitpipe.report.answer import Answer, Verdict
from fitpipe.report.comparison import Comparison
from fitpipe.report.figures import (
    Row,
    count,
    counted,
    interval,
    number,
    percent,
    segment_title,
    spoken,
)
from fitpipe.report.model_summary import MatrixSet, Outcome, Standing

WEAKEST_NAMED = 2
HISTORY = f"a lookup of past returns ({PRODUCT_HISTORY})"
# Miss rates this close are called about equal.
EVEN_GAP = 0.05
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
    "misses_too_small": "It leans one way: it misses too-small garments more often than too-large.",
    "misses_too_large": "It leans one way: it misses too-large garments more often than too-small.",
    "none": "It has no clear lean towards missing too-small or too-large garments.",
    "even": "It misses too-small and too-large garments about equally often.",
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


def confusion(matrices: MatrixSet) -> str:
    """The commonest one."""
    if not (worst := matrices.commonest_errors(1)):
        return ""
    row = worst[0]
    return (
        f'The commonest confusion is "{spoken(row["actual"])}" called '
        f'"{spoken(row["predicted"])}": {counted(row["lines"], "line")}, or '
        f"{percent(row['row_share'])} of that class."
    )


def accuracy(matrices: MatrixSet) -> str:
    row = matrices.figures
    commonest = max(matrices.per_class, key=lambda own: own["support"])["class"]
    is_at_odds = (
        matrices.roles
        and matrices.is_fair
        and matrices.against_constant == "better"
        and row["accuracy"] < row["baseline_accuracy"]
    )
    return joined(
        f"Accuracy {percent(row['accuracy'])}, against a baseline of "
        f"{percent(row['baseline_accuracy'])} for always answering {spoken(commonest)}.",
        "It makes more mistakes than that, but cheaper ones, and cost decides."
        if is_at_odds
        else "",
        f"Balanced accuracy {percent(row['balanced_accuracy'])}.",
    )


def against_the_rest(figures: Row) -> str:
    """The four counts of `--positive`."""
    cells = (cell for cell in ("tp", "fn", "fp", "tn") if cell in figures)
    return ", ".join(f"{cell.upper()} {count(figures[cell])}" for cell in cells)


def _gap(own: float, other: float) -> str:
    """Such as `43% less`."""
    share = abs(own / other - 1)
    return f"{'under 1%' if share < 0.005 else f'{share:.0%}'} {'less' if own < other else 'more'}"


def _against(subject: str, outcome: Outcome, name: str, own: float, other: float) -> str:
    agrees = {"better": own < other, "worse": own > other > 0}.get(outcome)
    gap = f": its mistakes cost {_gap(own, other)}" if agrees else ""
    return f"{subject} {_OUTCOMES[outcome]} {name}{gap}."


def constant(matrices: MatrixSet) -> str:
    """The cheapest constant answer, which is usually fit."""
    assert matrices.roles
    role = matrices.roles[matrices.best_constant]
    return f'always answering "{"fits" if role == FIT else spoken(CLASSES[role])}"'


def cost(matrices: MatrixSet, subject: str = "It") -> str:
    """Whether the model beats the cheapest constant answer."""
    row = matrices.figures
    if not matrices.roles or row["cost_per_line"] is None:
        return ""
    if not matrices.is_fair:
        return NO_BASIS
    costs = row["cost_per_line"], row["baseline_cost_per_line"]
    return _against(subject, matrices.against_constant, constant(matrices), *costs)


def cost_in_short(matrices: MatrixSet) -> str:
    """`cost`, for a table's cell."""
    if not matrices.is_fair:
        return "distorted by advice"
    own, other = matrices.figures["cost_per_line"], matrices.figures["baseline_cost_per_line"]
    unsure = {"same": "the same", "unclear": "no clear gap"}
    return unsure.get(matrices.against_constant) or (_gap(own, other) if other else "more")


def cost_in_points(matrices: MatrixSet) -> str:
    """The figures behind `cost`, and their unit."""
    row, roles = matrices.figures, matrices.roles
    if not roles or row["cost_per_line"] is None or not matrices.is_fair:
        return ""
    fit = roles.index(FIT)
    is_adjusted = row.get("unexplained_lines") and row["adjusted_cost_per_line"] is not None
    return joined(
        cost_unit(matrices),
        f"Its mistakes cost {number(row['cost_per_line'])} points a line, against "
        f"{number(row['baseline_cost_per_line'])} for {constant(matrices)}.",
        f'Always answering "fits" costs {number(matrices.constant_costs[fit])}.'
        if matrices.best_constant != fit
        else "",
        f"With unexplained returns shared out, {number(row['adjusted_cost_per_line'])} against "
        f"{number(row['adjusted_baseline_cost_per_line'])}."
        if is_adjusted
        else "",
    )


def cost_unit(matrices: MatrixSet) -> str:
    small, fit, large = matrices.fit_costs
    warnings = " or ".join(map(count, dict.fromkeys((fit[0], fit[2]))))
    return (
        f"Cost is in points: {count(small[FIT])} for a missed too-small garment, "
        f"{count(large[FIT])} for a missed too-large one and {warnings} for a false warning."
    )


def lines_judged(verdict: Verdict) -> str:
    """Which lines the headline figures are of."""
    which = {
        "holdout": " of the holdout, which saw no advice",
        None: ", distorted by shown advice",
    }
    lines = counted(verdict.matrices.figures["lines"], "labelled line")
    return lines + which.get(verdict.basis, "")


def distortion(standing: Standing) -> str:
    """Goes before any figure that is of all lines, where advice has reached some of them."""
    if not standing.is_advised:
        return ""
    return (
        "These figures include orders that saw advice, so they are distorted: a warning that is "
        "obeyed leaves no order. Take them as leads, and do not choose a model by them."
    )


def rival(pair: Comparison) -> str:
    """The winner of a pair, or why there is none."""
    row = pair.figures
    if not pair.basis:
        return pair.verdict
    if pair.winner == pair.second:
        return f"{pair.second} beats {pair.first}."
    if not pair.winner:
        return f"{pair.first} does not clearly beat {pair.second}: the gap could be chance."
    if row["size_cost_difference"] is not None:
        return f"{pair.first} beats {pair.second}, counting a wrong size as a mistake."
    return _against(pair.first, "better", pair.second, row["cost_a"], row["cost_b"])


def history(verdict: Verdict, subject: str = "It") -> str:
    """Whether the model beats a lookup of each product's past returns."""
    if not verdict.history or not (outcome := verdict.against_history):
        return ""
    row = verdict.history.figures
    return _against(subject, outcome, HISTORY, row["cost_a"], row["cost_b"])


def none_beats_history(answer: Answer) -> bool:
    return all(verdict.against_history not in ("better", None) for verdict in answer.ranking)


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
        "size was sold that month."
        if row["range_gap_lines"]
        else "",
    )


def lean(matrices: MatrixSet) -> str:
    row = matrices.figures
    if row.get("miss_gap") is None or not matrices.is_fair:
        return ""
    is_even = row["lean"] == "none" and abs(row["miss_gap"]) <= EVEN_GAP and not row["is_sparse"]
    return _LEANS["even" if is_even else row["lean"]]


def lean_in_points(matrices: MatrixSet) -> str:
    """The figures behind `lean`."""
    row = matrices.figures
    if not lean(matrices):
        return ""

    def points(*columns: str) -> str:
        return " to ".join(f"{100 * row[name]:+z.1f}" for name in columns)

    raw = points("miss_gap_low", "miss_gap_high")
    judged = raw if row.get("lean_low") is None else points("lean_low", "lean_high")
    noise = "" if judged == raw else f", or {judged} allowing for label noise"
    return (
        f"The too-small miss rate minus the too-large is {points('miss_gap')} percentage points "
        f"({raw}{noise}). A lean takes a gap clearly beyond 5."
    )


def thin(matrices: MatrixSet) -> str:
    warning = "Thin data: a class has fewer than 30 lines, so these figures may move a lot."
    return warning if matrices.figures["is_sparse"] else ""


def weakest(standing: Standing) -> str:
    if not standing.matrices or not standing.segment_count or standing.matrices.is_constant:
        return ""
    if standing.name == PRODUCT_HISTORY:
        # Its segments are not searched.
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
            worst.setdefault(segment_title(row), row)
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
        f"{segment_title(row)} ({spoken(row['class'], '-')} recall {percent(row['recall'])}, "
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
        f"for too large, and cost near {number(row['cost_per_line'])} points a line "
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
        f"{number(row['threshold_cost_per_line'])} points a line."
    )


def uncounted(standing: Standing) -> str:
    """Why lines are missing from a model's matrix. Empty if it scored every labelled one."""
    row = standing.coverage or {}
    reasons = {name: words for name, words in _UNCOUNTED.items() if row.get(name)}
    if standing.matrices:
        reasons.pop("unlabelled_lines", None)
    parts = ", ".join(f"{counted(row[name], 'line')} {words}" for name, words in reasons.items())
    return parts and f"Not counted, of all order lines: {parts}."
