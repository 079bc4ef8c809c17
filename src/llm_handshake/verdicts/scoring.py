"""A score from 0 to 100, overall and for each feature. docs/reports.md gives the formula."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..report.completeness import setup_failure
from ..report.model import Report, Result, Status, status_of

STATUSES: tuple[Status, ...] = ("pass", "warn", "fail", "skip")

_POINTS = {"pass": 100, "warn": 75, "refused": 25, "fail": 0, "inconclusive": 0, "skip": 0}
_GRADES = ((90, "A"), (80, "B"), (70, "C"), (60, "D"), (0, "F"))
_WORST_FIRST: tuple[Status, ...] = ("fail", "warn", "pass", "skip")


class FeatureScore(NamedTuple):
    status: Status
    value: int
    probes: int


class Score(NamedTuple):
    value: int
    grade: str | None  # an incomplete run has none
    skipped: int
    inconclusive: int
    features: dict[str, FeatureScore]


def score(report: Report) -> Score:
    results = report.results
    value = _mean_points(results)
    grade = _grade(value, results) if report.complete else None
    standings = [standing(without_ignored(result)) for result in results]
    features = {
        feature: FeatureScore(worst_status(group), _mean_points(group), len(group))
        for feature, group in by_feature(results).items()
    }
    return Score(value, grade, standings.count("skip"), standings.count("inconclusive"), features)


def _grade(value: int, results: Sequence[Result]) -> str:
    grade = next(letter for least, letter in _GRADES if value >= least)
    if grade == "A" and any(result.status == "fail" for result in results):
        return "B"
    return grade


def without_ignored(result: Result) -> Result:
    """The result as gates, the score and baselines see it."""
    kept = tuple(finding for finding in result.findings if not finding.ignored)
    if len(kept) == len(result.findings):
        return result
    return replace(
        result, findings=kept, status="skip" if result.status == "skip" else status_of(kept)
    )


def standing(result: Result) -> str:
    """The status, with `warn` told apart into inconclusive, refused and a real warning."""
    if result.status != "warn":
        return result.status
    causes = {finding.cause for finding in result.findings if finding.severity == "warn"}
    return "inconclusive" if "model" in causes else "refused" if "rejected" in causes else "warn"


def judged(result: Result) -> bool:
    """Whether the probe got far enough to say something about the server."""
    return not setup_failure(result) and standing(result) not in ("skip", "inconclusive")


def tally(results: Iterable[Result]) -> dict[Status, int]:
    statuses = [result.status for result in results]
    return {status: statuses.count(status) for status in STATUSES}


def by_feature(results: Iterable[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.feature or "other", []).append(result)
    return groups


def worst_status(results: Iterable[Result]) -> Status:
    return min((result.status for result in results), key=_WORST_FIRST.index)


def _mean_points(results: Sequence[Result]) -> int:
    # Rounded down, so that 100 means that every probe passed.
    return sum(_POINTS[standing(without_ignored(result))] for result in results) // max(
        len(results), 1
    )
