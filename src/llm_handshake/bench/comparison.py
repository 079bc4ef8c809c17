"""What changed between two benches.

Timings vary from run to run, so only a change beyond a tolerance counts.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from ..common.errors import InputError, check_range
from ..report.model import Report
from ..verdicts.comparison import Comparison, check_comparable, differences, require_same
from .figures import PERCENTILES, Figures, figures_of
from .model import MEASURES, BenchReport

Outcome = Literal["regression", "better", "within tolerance", "not compared"]


class Tolerance(NamedTuple):
    percent: float = 20.0
    ms: float = 5.0  # a time must move by this much too, as a large share of a tiny time is noise


class Shift(NamedTuple):
    figure: str
    before: float | None  # None when unknown, or from too small a sample
    after: float | None
    outcome: Outcome


class BenchComparison(NamedTuple):
    regressed: bool
    tolerance: Tolerance
    shifts: tuple[Shift, ...]
    findings: Comparison  # and the cost, as between two checks


def compare_benches(
    before: Report,
    after: Report,
    tolerance: Tolerance | None = None,
    *,
    allow_target_change: bool = False,
    max_cost_increase: float | None = None,
) -> BenchComparison:
    """What changed; see `.regressed`. Raises InputError when the two cannot be compared."""
    tolerance = tolerance or Tolerance()
    check_range("--tolerance", tolerance.percent, 0, whole=False)
    check_range("--tolerance-ms", tolerance.ms, 0, whole=False)
    check_comparable(before, after, allow_target_change)
    if not (isinstance(before, BenchReport) and isinstance(after, BenchReport)):
        raise InputError("a tolerance applies only to two bench reports")
    old, new = figures_of(before.samples), figures_of(after.samples)
    _check_alike(before, after, old, new)
    shifts = tuple(_shifts(old, new, tolerance))
    findings = differences(before, after, max_cost_increase=max_cost_increase)
    regressed = findings.regressed or any(shift.outcome == "regression" for shift in shifts)
    return BenchComparison(regressed, tolerance, shifts, findings)


def _check_alike(before: BenchReport, after: BenchReport, old: Figures, new: Figures) -> None:
    require_same("--api", before.workload.api, after.workload.api)
    require_same("--requests", before.workload.requests, after.workload.requests)
    require_same("--concurrency", before.settings.concurrency, after.settings.concurrency)
    old_body = before.workload.extra_body_digest or "none"
    new_body = after.workload.extra_body_digest or "none"
    require_same("--extra-body", old_body, new_body)
    if after.interrupted:
        raise InputError("incomparable: the later run was interrupted")
    if not old.timed:
        raise InputError("incomparable: no request of the earlier run could be timed")
    narrowed = before.narrowed or after.narrowed
    if narrowed and round(old.mean_concurrency) != round(new.mean_concurrency):
        reached = f"{old.mean_concurrency:.1f} and {new.mean_concurrency:.1f} requests in flight"
        raise InputError(
            f"incomparable: pacing left the runs with {reached}; run again with a longer --timeout"
        )


def _shifts(old: Figures, new: Figures, tolerance: Tolerance) -> list[Shift]:
    shifts = []
    for name, label in MEASURES.items():
        for percent in PERCENTILES:
            before = old.latency[name].judged(percent)
            after = new.latency[name].judged(percent)
            shifts.append(_shift(f"p{percent} {label}, ms", before, after, tolerance))
    percent_only = tolerance._replace(ms=0)
    speeds = {
        "tokens/s, median request": (old.tokens_per_second, new.tokens_per_second),
        "tokens/s, overall": (old.overall_tokens_per_second, new.overall_tokens_per_second),
    }
    for figure, (before, after) in speeds.items():
        shifts.append(_shift(figure, before, after, percent_only, higher_is_better=True))
    shifts.append(_shift("errors, %", _error_rate(old), _error_rate(new), percent_only))
    return shifts


def _shift(
    figure: str,
    old: float | None,
    new: float | None,
    tolerance: Tolerance,
    higher_is_better: bool = False,
) -> Shift:
    if old is None:
        return Shift(figure, old, new, "not compared")
    if new is None:  # a figure that can no longer be judged does not pass
        return Shift(figure, old, new, "regression")
    allowed = max(round(old * tolerance.percent / 100, 6), tolerance.ms)
    if round(abs(new - old), 6) <= allowed:
        return Shift(figure, old, new, "within tolerance")
    is_higher = new > old
    if is_higher == higher_is_better:
        return Shift(figure, old, new, "better")
    return Shift(figure, old, new, "regression")


def _error_rate(figures: Figures) -> float | None:
    errors = sum(figures.errors.values())
    requests = errors + figures.timed
    if not requests:
        return None
    return round(100 * errors / requests, 2)
