"""What changed between two reports, and whether it is a regression. Timings never matter."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..common.errors import InputError, check_range
from ..report.model import Finding, Report, Result, Status, Target, identity
from .pairing import pairs
from .regressions import Judge
from .scoring import judged


class Change(NamedTuple):
    probe: str
    before: Status | None  # None where the report lacks the probe
    after: Status | None
    regression: str  # why it is one; empty when it is not
    new: tuple[Finding, ...]
    fixed: tuple[Finding, ...]
    excuse: str  # why a change for the worse is not a regression


class CostChange(NamedTuple):
    before: float
    after: float
    unknown_before: int  # requests that reported no usage, and so are not in the cost
    unknown_after: int
    allowed_percent: float
    regressed: bool


class Comparison(NamedTuple):
    regressed: bool
    before: Target
    after: Target
    changes: tuple[Change, ...]
    unchanged: int
    cost: CostChange | None
    incomplete: str  # why the later run is incomplete; that alone sets `regressed`


def check_comparable(before: Report, after: Report, allow_target_change: bool) -> None:
    if not before.complete:
        raise InputError(f"incomparable: the earlier report {unfit_as_baseline(before)}")
    old, new = before.settings, after.settings
    require_same("kinds of run", before.kind, after.kind)
    require_same("suite versions", before.suite_version, after.suite_version)
    require_same("--max-output-tokens", old.max_output_tokens, new.max_output_tokens)
    require_same("--token-limit-field", old.token_limit_field, new.token_limit_field)
    if not allow_target_change and not _same_target(before.target, after.target):
        raise InputError(
            "the runs are of a different endpoint or model; "
            "pass --allow-target-change to compare them"
        )


def require_same(what: str, old: object, new: object) -> None:
    if old != new:
        raise InputError(f"incomparable: the runs have different {what} ({old} and {new})")


def unfit_as_baseline(report: Report) -> str:
    """Ends a sentence about an incomplete report."""
    if report.interrupted:
        return "is from an interrupted run; save a complete one"
    return f"is from an incomplete run ({report.stopped}); save a complete one"


def _same_target(old: Target, new: Target) -> bool:
    if (old.fingerprint, old.origin, old.model) != (new.fingerprint, new.origin, new.model):
        return False
    # A kind of model that only one run names comes with probes that only one run has.
    shared_kinds = old.other_models.keys() & new.other_models.keys()
    return all(old.other_models[kind] == new.other_models[kind] for kind in shared_kinds)


def differences(
    before: Report,
    after: Report,
    *,
    max_cost_increase: float | None = None,
    as_baseline: bool = False,
    clients: Sequence[str] = (),
) -> Comparison:
    """`as_baseline` also counts a failure in a probe that the earlier report did not run."""
    judge = Judge(before, after, as_baseline, clients)
    per_probe = [_change(old, new, judge) for old, new in pairs(before, after)]
    changes = tuple(filter(_has_changed, per_probe))
    cost = None
    if max_cost_increase is not None:
        cost = _cost_change(before, after, max_cost_increase)
    regressed = any(change.regression for change in changes) or bool(cost and cost.regressed)
    return Comparison(
        regressed=regressed or not after.complete,
        before=before.target,
        after=after.target,
        changes=changes,
        unchanged=len(per_probe) - len(changes),
        cost=cost,
        incomplete=after.why_incomplete,
    )


def _has_changed(change: Change) -> bool:
    return change.before != change.after or bool(change.regression or change.new or change.fixed)


def _change(old: Result | None, new: Result | None, judge: Judge) -> Change:
    known = _findings_by_identity(old)
    found = _findings_by_identity(new)
    fixed = []
    if new and judged(new):  # a finding that could not have been seen this time is not fixed
        fixed = [finding for key, finding in known.items() if key not in found]
    judgement = judge.probe(old, new)
    return Change(
        probe=next(result.probe for result in (new, old) if result),
        before=old.status if old else None,
        after=new.status if new else None,
        regression=judgement.regression,
        new=tuple(finding for key, finding in found.items() if key not in known),
        fixed=tuple(fixed),
        excuse=judgement.excuse,
    )


def _findings_by_identity(result: Result | None) -> dict[tuple[str, str, str], Finding]:
    findings = result.findings if result else ()
    return {(*identity(found), found.severity): found for found in findings}


def _cost_change(before: Report, after: Report, allowed_percent: float) -> CostChange:
    check_range("--max-cost-increase", allowed_percent, 0, whole=False)
    old, new = before.totals, after.totals
    if old.cost is None or new.cost is None:
        which = "earlier" if old.cost is None else "later"
        raise InputError(
            f"the {which} report has no cost: "
            "that needs reported usage, --input-price and --output-price"
        )
    ceiling = old.cost * (1 + allowed_percent / 100)
    costs_more = new.cost > ceiling and not math.isclose(new.cost, ceiling)
    # A plain stream never reports usage, but a server must not look cheaper by reporting less.
    reports_less = new.usage_unknown > old.usage_unknown
    return CostChange(
        old.cost,
        new.cost,
        old.usage_unknown,
        new.usage_unknown,
        allowed_percent,
        costs_more or reports_less,
    )
