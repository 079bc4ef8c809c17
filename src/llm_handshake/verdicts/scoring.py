"""A score from 0 to 100, overall and for each area. docs/gates.md gives the formula."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..report.completeness import setup_failure
from ..report.model import GENERIC_CODES, Finding, Report, Result, Status, identity, status_of

STATUSES: tuple[Status, ...] = ("pass", "warn", "fail", "skip")

_POINTS = {"pass": 100, "warn": 75, "refused": 25, "fail": 0}
# One of these codes covers many causes, which the path tells apart.
_BROAD_CODES = (*GENERIC_CODES, "request_rejected", "feature_rejected")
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
    """Over the probes that were judged. One that only repeats known causes is left out."""
    points = []
    known: set[tuple[str, str]] = set()
    for result in filter(judged, map(without_ignored, results)):
        faults = [finding for finding in result.findings if finding.severity != "note"]
        of_server = [finding for finding in faults if finding.cause != "model"]
        new = tuple(finding for finding in of_server if _cause(finding) not in known)
        known.update(map(_cause, faults))
        if new:
            points.append(_POINTS[standing(replace(result, findings=new, status=status_of(new)))])
        elif not faults:
            points.append(_POINTS[result.status])
    if not points:
        return 0
    # Rounded down, so that 100 means that every judged probe passed.
    return sum(points) // len(points)


def _cause(finding: Finding) -> tuple[str, str]:
    if finding.code in _BROAD_CODES:
        return identity(finding)
    return finding.code, finding.severity
