"""A score from 0 to 100, overall and for each area. docs/reports.md gives the formula."""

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


class AreaScore(NamedTuple):
    status: Status
    value: int
    probes: int


class Score(NamedTuple):
    value: int
    grade: str | None  # an incomplete run has none
    skipped: int
    inconclusive: int
    features: dict[str, AreaScore]  # by area; the name is that of the JSON member


def score(report: Report) -> Score:
    results = report.results
    value = _mean_points(results)
    grade = _grade(value, results) if report.complete else None
    standings = [standing(without_ignored(result)) for result in results]
    areas = {
        area: AreaScore(worst_status(group), _mean_points(group), len(group))
        for area, group in by_area(results).items()
    }
    return Score(value, grade, standings.count("skip"), standings.count("inconclusive"), areas)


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
    if result.status == "skip":
        return replace(result, findings=kept)
    return replace(result, findings=kept, status=status_of(kept))


def standing(result: Result) -> str:
    """The status, with `warn` split into inconclusive, refused and a real warning."""
    if result.status != "warn":
        return result.status
    causes = {finding.cause for finding in result.findings if finding.severity == "warn"}
    if "model" in causes:
        return "inconclusive"
    if "rejected" in causes:
        return "refused"
    return "warn"


def judged(result: Result) -> bool:
    """Whether the probe got far enough to say something about the server."""
    return not setup_failure(result) and standing(result) not in ("skip", "inconclusive")


def tally(results: Iterable[Result]) -> dict[Status, int]:
    statuses = [result.status for result in results]
    return {status: statuses.count(status) for status in STATUSES}


def by_area(results: Iterable[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.area, []).append(result)
    return groups


def worst_status(results: Iterable[Result]) -> Status:
    return min((result.status for result in results), key=_WORST_FIRST.index)


def _mean_points(results: Sequence[Result]) -> int:
    if not results:
        return 0
    points = sum(_POINTS[standing(without_ignored(result))] for result in results)
    # Rounded down, so that 100 means that every probe passed.
    return points // len(results)
