"""What an arm of an experiment did to returns, beside its control."""

import polars as pl
from polars import col

from fitpipe.analyses import Analysis, noted
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count
from fitpipe.metrics.statistics import critical_t
from fitpipe.metrics.totals import Totals

TABLE = "experiment_results"
ARM = ("experiment", "arm")
ARM_RETURNS = Count(
    "analyses/arm_returns", per="line", measures=("lines", "returns", "size_returns")
)
# Arms are plainly not random if their mix of lines differs far beyond chance, and by more than
# obeyed advice would shift it. The distance is the square of a standardised difference.
UNBALANCED_P, UNBALANCED_DISTANCE = 1e-4, 0.05


def derive(totals: Totals) -> Frames:
    settings, sums = totals.settings, totals.sums(ARM_RETURNS)
    if sums.is_empty():
        return noted(TABLE, _lacks(totals, []))
    sums = sums.sort(pl.all())
    designs = query("analyses/arm_designs", sums=sums)
    # The arms of one experiment share the 5% of false verdicts.
    designs = designs.with_columns(
        col("freedom").min().over("experiment"),
        tests=(pl.len().over("experiment") - 1).clip(1),
    )
    freedom = designs["freedom"].to_numpy()
    designs = designs.with_columns(
        z=critical_t(freedom), verdict_z=critical_t(freedom, designs["tests"].to_numpy())
    ).join(_unbalanced(sums, totals), ARM, "left")
    money = {"return_cost": settings.return_cost, "currency": settings.currency}
    rows = query("analyses/experiment_results", money, sums=sums, designs=designs)
    arms = rows.select(*ARM, "is_control").unique(maintain_order=True).rows()
    return {TABLE: rows, **noted(TABLE, _lacks(totals, arms))}


def _unbalanced(sums: pl.DataFrame, totals: Totals) -> pl.DataFrame:
    """The arms that are plainly not random, with what they differ in most."""
    from scipy.special import chdtrc

    splits = query("analyses/arm_balance", sums=sums)
    chance = pl.Series(chdtrc(splits["freedom"].to_numpy(), splits["chi_squared"].to_numpy()))
    columns = {name: each.column for name, each in totals.settings.experiments.items()}
    own = col("experiment").replace_strict(columns, default=None, return_dtype=pl.String)
    named = col("split").str.split("+")
    # Advice is meant to change the size ordered, and arms differ in their own column.
    is_telling = ~named.list.contains("size") & (own.is_null() | ~named.list.contains(own))
    found = splits.filter(is_telling, chance < UNBALANCED_P, col("distance") > UNBALANCED_DISTANCE)
    # A pair of columns differs at least as much as either does.
    plainest = col("split").sort_by(named.list.len(), -col("distance"), "split").first()
    return found.group_by(ARM).agg(unbalanced_by=plainest)


def _lacks(totals: Totals, arms: list[tuple[str, str, bool]]) -> list[str]:
    notes = []
    for name, experiment in totals.settings.experiments.items():
        own = {arm: is_control for found, arm, is_control in arms if found == name}
        if not any(own.values()) or all(own.values()):
            notes.append(
                f'{name} needs closed lines whose {experiment.column} is "{experiment.control}", '
                f"and some with another value. Found: {', '.join(own) or 'none'}."
            )
    return notes


ANALYSIS = Analysis(derive, gives=(TABLE,), counts=(ARM_RETURNS,))
