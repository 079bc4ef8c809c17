"""Whether one probe got worse between two reports. docs/gates.md states the rules.

A probe that is now missing or skipped is a regression. Otherwise each finding of the later run
is judged in this order, and the worst judgement is the probe's:

1. The probe had it before: a regression only if it is now clearly more frequent.
2. The model's earlier answer kept it from being seen: excused.
3. Another probe had it before: excused, unless it is now clearly more frequent here.
4. Anything else is new, and a regression.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..report.model import (
    GENERIC_CODES,
    Finding,
    Report,
    Result,
    identity,
    is_worse,
)
from . import luck
from .families import family_of
from .folding import Sighting
from .gating import blocks
from .reach import request_at, was_an_error

_STATUS_RANK = {"fail": 0, "warn": 1, "pass": 2}


class Judgement(NamedTuple):
    regression: str = ""  # why the change is one
    excuse: str = ""  # why a change that looks like one is not


class Judge:
    """Judges the change in each probe.

    `as_baseline` also counts a failure in a probe that the earlier report did not run.
    """

    def __init__(
        self, before: Report, after: Report, as_baseline: bool, clients: Sequence[str]
    ) -> None:
        self._before, self._after = before, after
        self._as_baseline = as_baseline
        self._clients = clients
        self._known: dict[str, list[Sighting]] = {}
        for result in before.results:
            for finding in result.findings:
                self._known.setdefault(finding.code, []).append(Sighting(result, finding))
        self._earlier_luck = [
            finding for result in before.results for finding in luck.inconclusive(result)
        ]
        self._later_luck = [
            finding
            for result in after.results
            for finding in result.findings
            if luck.depends_on_model(finding)
        ]

    def probe(self, old: Result | None, new: Result | None) -> Judgement:
        if new is None:
            return Judgement("now missing")
        if old is None or old.status == "skip":
            return self._first_run(old, new)
        if new.status == "skip":
            if luck.skipped_for(new, self._later_luck):
                return Judgement(excuse="skipped because of what the model wrote")
            return Judgement("now skipped")
        if not new.findings and _is_lower(old, new):
            return Judgement("lower status")
        judgements = [
            self._finding(finding, old, new)
            for finding in new.findings
            if self._matters(finding, old, new)
        ]
        if luck.inconclusive(new) and not luck.inconclusive(old):
            judgements.append(Judgement(excuse="the model left nothing to judge"))
        return _worst(judgements)

    def _first_run(self, old: Result | None, new: Result) -> Judgement:
        """The earlier report says nothing of this probe."""
        failures = [
            finding
            for finding in new.findings
            if blocks(finding, self._clients) and _is_fault(finding)
        ]
        if not self._as_baseline or not failures:
            return Judgement()
        if old and luck.skipped_for(old, self._earlier_luck):
            return Judgement(excuse="the model kept it from running before")
        judgements = []
        for finding in failures:
            known = self._known_elsewhere(finding, old, new)
            judgements.append(known or Judgement(self._name_of_new(finding)))
        return _worst(judgements)

    def _matters(self, finding: Finding, old: Result, new: Result) -> bool:
        if not _is_fault(finding):
            return False
        if self._clients:
            return blocks(finding, self._clients)
        if finding.severity == "fail" or blocks(finding, family_of(finding.clients)):
            return True
        # A fix can uncover a harmless warning that the failure was hiding.
        return finding.severity == "warn" and not _had_a_failure_fixed(old, new)

    def _finding(self, finding: Finding, old: Result, new: Result) -> Judgement:
        """The four rules at the top of this module, in their order."""
        same = [other for other in old.findings if _is_same(other, finding)]
        if same:
            earlier = max(same, key=lambda other: other.runs)
            return self._frequency(luck.rate_of(earlier, old, self._before), finding, new)
        if self._was_hidden_by_model(finding, old, new):
            return Judgement(excuse="the model left nothing to judge before")
        known = self._known_elsewhere(finding, old, new)
        if known:
            never = luck.rate_of(finding, old, self._before)._replace(seen=0)
            return _worst([self._frequency(never, finding, new), known])
        if _is_lower(old, new) and not self._clients:
            return Judgement("lower status")
        return Judgement(self._name_of_new(finding))

    def _frequency(self, earlier: luck.Rate, finding: Finding, new: Result) -> Judgement:
        later = luck.rate_of(finding, new, self._after)
        if luck.has_risen(earlier, later):
            return Judgement(f"{finding.code} rose from {earlier} to {later}")
        return Judgement()

    def _known_elsewhere(
        self, finding: Finding, old: Result | None, new: Result
    ) -> Judgement | None:
        if _is_refusal(finding, new):
            return None  # that the server refuses one request does not excuse refusing another
        for result, known in self._known.get(finding.code, ()):
            if result is not old and _covers(known, finding):
                return Judgement(excuse=f"{finding.code} is known from {result.probe}")
        return None

    def _was_hidden_by_model(self, finding: Finding, old: Result, new: Result) -> bool:
        """Whether the model did better this time, and showed what could not be seen before."""
        before = luck.always_inconclusive(old, self._before)
        after = luck.always_inconclusive(new, self._after)
        if before.issubset(after):
            return False
        if luck.depends_on_model(finding):
            return True
        # A later turn is sent only when the model has given something to answer.
        request = request_at(new, finding.request)
        sent_before = {other.name for other in old.requests}
        return bool(request and request.inference and request.name not in sent_before)

    def _name_of_new(self, finding: Finding) -> str:
        if self._clients:
            return "new for these clients"
        return {"fail": "new failure", "warn": "new warning", "note": "new note"}[finding.severity]


def _worst(judgements: Sequence[Judgement]) -> Judgement:
    """The first regression, or else the first excuse."""
    for judgement in judgements:
        if judgement.regression:
            return judgement
    for judgement in judgements:
        if judgement.excuse:
            return judgement
    return Judgement()


def _is_fault(finding: Finding) -> bool:
    """A note that something could not be proven says nothing against the server."""
    unproven = finding.severity == "note" and finding.code.endswith("_unproven")
    return not finding.ignored and finding.cause != "model" and not unproven


def _covers(known: Finding, finding: Finding) -> bool:
    """Whether the known finding is the same kind of fault, and at least as severe."""
    if known.code != finding.code:
        return False
    # A refusal's severity depends on which other forms the run tried, and not on the server.
    severity_may_vary = finding.cause == "rejected" and known.severity != "note"
    if is_worse(finding, known) and not severity_may_vary:
        return False
    return finding.code not in GENERIC_CODES or identity(known) == identity(finding)


def _is_same(known: Finding, finding: Finding) -> bool:
    """Within one probe the place matters too, unless the model's answer decides the place."""
    same_place = identity(known) == identity(finding) or luck.depends_on_model(finding)
    return same_place and _covers(known, finding)


def _is_lower(old: Result, new: Result) -> bool:
    return _STATUS_RANK[new.status] < _STATUS_RANK[old.status]


def _had_a_failure_fixed(old: Result, new: Result) -> bool:
    remaining = {finding.code for finding in new.findings}
    return any(
        finding.severity == "fail" and finding.code not in remaining for finding in old.findings
    )


def _is_refusal(finding: Finding, result: Result) -> bool:
    """Whether the request got no answer, for a reason that is not the model's."""
    if luck.depends_on_model(finding):
        return False
    return finding.cause != "server" or was_an_error(finding, result)
