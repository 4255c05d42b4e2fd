"""Run every suite, and write down what each check found."""

import json
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import polars as pl

from fitpipe.core.classes import ALL
from fitpipe.core.errors import InputError
from fitpipe.core.evidence import Evidence
from fitpipe.core.facts import Frames
from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.settings import Settings
from fitpipe.core.tables import tables
from fitpipe.quality.measures import inputs, measure
from fitpipe.quality.suites import BuiltIn, Expectation, UserSuite, built_in, user_suites
from fitpipe.quality.validator import Verdict, validate
from fitpipe.store import Warehouse
from fitpipe.store.files import read_json, write_json


@dataclass(frozen=True)
class Finding:
    check_name: str
    title: str
    is_blocking: bool
    message: str
    has_failed: bool = False
    subject: str = ALL
    observed: float | None = None
    threshold: float | None = None


class Judge:
    """Great Expectations' verdicts. Those of the last run are remembered under a fingerprint of
    the rows and expectations, so a run in which nothing changed does not import the library."""

    def __init__(self, settings: Settings) -> None:
        self._limits, self._file = settings.quality.limits(), Warehouse(settings).verdicts
        self._library = version("great_expectations")
        self._known: dict[str, list[Verdict]] = read_json(self._file) or {}
        self._given: dict[str, list[Verdict]] = {}

    def verdicts(
        self, rows: pl.DataFrame, expectations: Sequence[Expectation], result_format: str
    ) -> list[Verdict]:
        asked = [each.model_dump(include={"type", "kwargs"}) for each in expectations]
        content = str(rows.schema), rows.with_row_index("_row").hash_rows().sum()
        name = fingerprint(content, asked, self._limits, result_format, self._library)
        self._given[name] = self._known.get(name) or validate(
            rows, asked, self._limits, result_format
        )
        return self._given[name]

    def remember(self) -> None:
        if self._given.keys() != self._known.keys():
            write_json(self._file, self._given)


def check(evidence: Evidence, settings: Settings, accept: Collection[str]) -> pl.DataFrame:
    """The rows of `quality_results`, without `run_id`. A failed blocking row stops the run."""
    expectations, judge = built_in(), Judge(settings)
    frames = inputs(evidence, settings)
    measured = measure((each.query for each in expectations), frames)
    findings: list[Finding] = []
    for name, rows in measured.items():
        due = [each for each in expectations if each.query == name]
        # The other columns serve the messages. Without them, more verdicts hold from run to run.
        has_condition = any("row_condition" in each.kwargs for each in due)
        judged = rows if has_condition else rows.select(sorted({each.column for each in due}))
        verdicts = judge.verdicts(judged, due, "COMPLETE") if rows.height else [{}] * len(due)
        for expectation, verdict in zip(due, verdicts, strict=True):
            findings += _built_in_findings(expectation, verdict, rows, evidence, settings)
    frames |= {"labels": measured["labels"], "measures": _measures(expectations, measured)}
    for suite in user_suites(settings):
        rows = frames[suite.frame]
        findings += _user_findings(suite, judge.verdicts(rows, suite.expectations, "BASIC"), rows)
    judge.remember()
    return _table(findings, accept)


def _measures(expectations: list[BuiltIn], measured: Frames) -> pl.DataFrame:
    """For users' suites: each judged figure, in a column named after its check."""
    figures = (
        measured[each.query].select("subject", pl.col(each.column).cast(float).alias(each.query))
        for each in expectations
        if each.query != "labels"
    )
    return pl.concat(figures, how="diagonal")


def _built_in_findings(
    expectation: BuiltIn,
    verdict: Verdict,
    rows: pl.DataFrame,
    evidence: Evidence,
    settings: Settings,
) -> Iterator[Finding]:
    """A finding for each row that the expectation objects to, worst first, or one that passes."""
    kwargs, meta = expectation.kwargs, expectation.meta
    limit = kwargs.get("max_value", kwargs.get("min_value"))
    setting = limit["$PARAMETER"] if isinstance(limit, dict) else None
    passed = Finding(
        expectation.check,
        meta["title"],
        expectation.is_blocking,
        expectation.description or "",
        threshold=settings.quality.limits()[setting] if setting else limit,
    )
    if problem := verdict.get("invalid") or verdict.get("error"):
        message = f"The check could not run: {problem}"
        yield replace(passed, is_blocking=True, has_failed=True, message=message)
        return
    failing = verdict.get("result", {}).get("unexpected_index_list")
    ranked = (rows[failing] if failing else rows).sort(
        expectation.column, descending="max_value" in kwargs, nulls_last=True, maintain_order=True
    )
    figure = expectation.column.removesuffix("_low") if limit is not None else ""
    if not failing:
        is_measured = figure and rows.height and "row_condition" not in kwargs
        yield replace(passed, observed=ranked[figure][0] if is_measured else None)
        return
    for row in ranked.unique("subject", keep="first", maintain_order=True).to_dicts():
        if "{examples}" in meta["message"]:
            row["examples"] = evidence.describe_join(row["subject"])
        message = meta["message"].format(as_of=evidence.as_of, **row)
        if setting:
            message = f"{message.removesuffix('.')}. The limit is quality.{setting}."
        yield replace(
            passed,
            has_failed=True,
            subject=row["subject"],
            observed=row.get(figure),
            message=message,
        )


def _user_findings(
    suite: UserSuite, verdicts: list[Verdict], frame: pl.DataFrame
) -> Iterator[Finding]:
    judged = zip(suite.expectations, verdicts, strict=True)
    for number, (expectation, verdict) in enumerate(judged, start=1):
        where = f"{suite.path}, expectation {number} ({expectation.type})"
        if "invalid" in verdict:
            problem = " ".join(verdict["invalid"].split())
            raise InputError(f"{where}: {problem}. Correct its type or its kwargs.")
        message = f"{suite.path} holds on {suite.frame}."
        passed = Finding(suite.name, suite.name, expectation.is_blocking, message)
        if (fault := _fault(expectation, verdict, frame)) is None:
            yield passed
            continue
        figure = verdict["result"].get("observed_value", verdict["result"].get("unexpected_count"))
        asked = expectation.description or json.dumps(expectation.kwargs, ensure_ascii=False)
        yield replace(
            passed,
            has_failed=True,
            subject=f"expectation {number}",
            observed=figure if isinstance(figure, int | float) else None,
            message=f"{where} on {suite.frame}: {fault}. Expected: {asked.removesuffix('.')}. "
            "Correct the data or the suite.",
        )


def _fault(expectation: Expectation, verdict: Verdict, frame: pl.DataFrame) -> str | None:
    """Why a user's expectation fails. The library lets one pass that had no value to look at."""
    result = verdict["result"]
    if verdict["error"]:
        return f"it could not run ({verdict['error']}). The columns are {', '.join(frame.columns)}"
    values = result.get("element_count", frame.height) - (result.get("missing_count") or 0)
    if not values and not expectation.type.startswith("expect_table_"):
        return "there is no value to check"
    if verdict["success"]:
        return None
    if result.get("unexpected_count"):
        examples = result.get("partial_unexpected_list", [])[:3]
        return f"{result['unexpected_count']:,} of {values:,} values fail, such as {examples}"
    return f"found {str(result.get('observed_value', 'otherwise'))[:200]}"


def _table(findings: list[Finding], accept: Collection[str]) -> pl.DataFrame:
    """Each failure, and one row for each check that has none."""
    failed = {finding.check_name for finding in findings if finding.has_failed}
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for finding in sorted(findings, key=lambda finding: not finding.is_blocking):
        name, message = finding.check_name, finding.message
        if name in failed and not finding.has_failed:
            continue
        outcome = "passed" if name not in failed else "accepted" if name in accept else "failed"
        if outcome == "failed" and finding.is_blocking:
            message += f" To publish as it is, once: --accept {shlex.quote(name)}"
        severity = "blocking" if finding.is_blocking else "warning"
        row = vars(finding) | {"severity": severity, "outcome": outcome, "message": message}
        rows.setdefault((name, finding.subject), row)
    schema = dict(tables()["quality_results"].schema)
    del schema["run_id"]
    return pl.DataFrame(list(rows.values()), schema)
