"""What changed between two reports, and whether it is a regression. Timing and token counts never matter."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..common.errors import InputError, check_range
from ..report.model import Finding, Report, Result, Status, Target, identity, status_of
from .gating import blocks
from .scoring import judged, standing, without_ignored

_RANK = {"fail": 0, "warn": 1, "pass": 2}


class Change(NamedTuple):
    probe: str
    before: Status | None  # None where the report lacks the probe
    after: Status | None
    regression: str  # why it is one; empty when it is not
    new: tuple[Finding, ...]
    fixed: tuple[Finding, ...]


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


def check_comparable(before: Report, after: Report, allow_target_change: bool) -> None:
    for what, old, new in (
        ("kinds of run", before.kind, after.kind),
        ("suite versions", before.suite_version, after.suite_version),
        (
            "--max-output-tokens",
            before.settings.max_output_tokens,
            after.settings.max_output_tokens,
        ),
        (
            "--token-limit-field",
            before.settings.token_limit_field,
            after.settings.token_limit_field,
        ),
    ):
        if old != new:
            raise InputError(f"incomparable: the runs have different {what} ({old} and {new})")
    if not allow_target_change and not _same_target(before.target, after.target):
        raise InputError(
            "the runs are of a different endpoint or model; pass --allow-target-change to compare them"
        )


def _same_target(old: Target, new: Target) -> bool:
    # A kind of model that only one run names comes with probes that only one run has.
    models_agree = all(
        new.other_models.get(kind, model) == model for kind, model in old.other_models.items()
    )
    return models_agree and (old.fingerprint, old.origin, old.model) == (
        new.fingerprint,
        new.origin,
        new.model,
    )


def by_probe(report: Report) -> dict[str, Result]:
    results: dict[str, Result] = {}
    for result in report.results:
        if result.probe in results:
            raise InputError(
                f"a report has two results for {result.probe!r}, so it cannot be matched with another"
            )
        results[result.probe] = result
    return results


def differences(
    before: Report,
    after: Report,
    *,
    max_cost_increase: float | None = None,
    as_baseline: bool = False,
    clients: Sequence[str] = (),
) -> Comparison:
    """`as_baseline` excuses only known failures, so one in a probe that had not run before is a regression too."""
    old, new = by_probe(before), by_probe(after)
    every = [
        _change(probe, old.get(probe), new.get(probe), as_baseline, clients)
        for probe in {**new, **old}
    ]
    changes = tuple(
        one for one in every if one.before != one.after or one.regression or one.new or one.fixed
    )
    cost = None if max_cost_increase is None else _cost_change(before, after, max_cost_increase)
    regressed = any(change.regression for change in changes) or bool(cost and cost.regressed)
    return Comparison(
        regressed, before.target, after.target, changes, len(every) - len(changes), cost
    )


def _change(
    probe: str, old: Result | None, new: Result | None, as_baseline: bool, clients: Sequence[str]
) -> Change:
    known, found = _identified(old), _identified(new)
    appeared = tuple(finding for key, finding in found.items() if key not in known)
    # A finding that could not have been seen this time is not fixed.
    fixed = (
        tuple(finding for key, finding in known.items() if key not in found)
        if new and judged(new)
        else ()
    )
    blocking = any(blocks(finding, clients) and not finding.ignored for finding in appeared)
    why = ""
    if new is None:
        why = "now missing"
    elif old and old.status != "skip" and new.status == "skip":
        why = "now skipped"
    elif (
        old
        and old.status != "skip"
        and not clients
        and _RANK[without_ignored(new).status] < _RANK[_status_then(old, new)]
    ):
        why = (
            "now inconclusive"
            if standing(without_ignored(new)) == "inconclusive"
            else "lower status"
        )
    elif blocking and (as_baseline or (old and old.status != "skip")):
        why = "new for these clients" if clients else "new failure"
    return Change(
        probe, old.status if old else None, new.status if new else None, why, appeared, fixed
    )


def _status_then(old: Result, new: Result) -> Status:
    """The earlier status, with a code ignored or counted as it is now."""
    ignored_now = {finding.code: finding.ignored for finding in new.findings}
    findings = [
        replace(finding, ignored=ignored_now.get(finding.code, finding.ignored))
        for finding in old.findings
    ]
    kept = [finding for finding in findings if not finding.ignored]
    return old.status if len(kept) == len(findings) else status_of(kept)


def _identified(result: Result | None) -> dict[tuple[str, str, str], Finding]:
    findings = result.findings if result else ()
    return {(*identity(found), found.severity): found for found in findings}


def _cost_change(before: Report, after: Report, allowed_percent: float) -> CostChange:
    check_range("--max-cost-increase", allowed_percent, 0, whole=False)
    old, new = before.totals, after.totals
    if old.cost is None or new.cost is None:
        which = "earlier" if old.cost is None else "later"
        raise InputError(
            f"the {which} report has no cost: that needs reported usage, --input-price and --output-price"
        )
    ceiling = old.cost * (1 + allowed_percent / 100)
    dearer = new.cost > ceiling and not math.isclose(new.cost, ceiling)
    # A plain stream never reports usage, but a server must not look cheaper by reporting less than before.
    hidden = new.usage_unknown > old.usage_unknown
    return CostChange(
        old.cost, new.cost, old.usage_unknown, new.usage_unknown, allowed_percent, dearer or hidden
    )
