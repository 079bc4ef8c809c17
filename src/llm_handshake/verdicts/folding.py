"""One fault is shown once, however many probes and fields it touched."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..report.model import Finding, Outcome, Report, RequestRecord, Result
from .harm import breaks_a_client
from .reach import request_at

# What an entry is called, in the order that entries are shown.
LABELS = ("setup", "fail", "warn", "inconclusive", "note")
# Warnings that say only that an optional route is not there.
_ROUTE_NOT_OFFERED = ("optional_route_absent", "route_switched_off")
_WORST_FIRST = ("raises", "wrong", "ok")


class Sighting(NamedTuple):
    """A finding, with the result that it is in."""

    result: Result
    finding: Finding

    @property
    def request(self) -> RequestRecord | None:
        return request_at(self.result, self.finding.request)

    @property
    def compared_with(self) -> RequestRecord | None:
        return request_at(self.result, self.finding.compared_with)

    @property
    def is_absence(self) -> bool:
        """An optional route or API is not there. That is a fact about the server, not a fault."""
        code = self.finding.code
        is_skipped_for_it = self.result.status == "skip" and code.endswith("_absent")
        return is_skipped_for_it or code in _ROUTE_NOT_OFFERED


class Case(NamedTuple):
    """Findings of one code that expected the same, and saw the same, at one place."""

    finding: Finding
    probes: list[str]


class ClientEffect(NamedTuple):
    """What a client was measured to do on meeting a fault."""

    outcome: Outcome
    error: str


class Entry:
    """Findings of one fault, shown once. Those that say different things stay apart as cases."""

    def __init__(self, sightings: list[Sighting]) -> None:
        self.findings = [sighting.finding for sighting in sightings]
        self.finding = self.findings[0]
        self.label = label_of(self.finding)
        self.probes = list(dict.fromkeys(sighting.result.probe for sighting in sightings))
        self.hints = list(dict.fromkeys(finding.hint for finding in self.findings if finding.hint))
        self.any_client = any(finding.any_client for finding in self.findings)
        self.example = _easiest_to_reproduce(sightings)
        self.cases = _cases([self.example, *sightings])
        self.paths = list(dict.fromkeys(case.finding.path for case in self.cases))
        workarounds = (finding.workaround for finding in self.findings)
        self.workarounds = list(dict.fromkeys(filter(None, workarounds)))
        self.is_absence = self.example.is_absence

    def clients(self) -> dict[str, ClientEffect]:
        """Each measured client's worst effect. It is `ok` only if it was so for every finding."""
        measured: dict[str, list[ClientEffect]] = {}
        for finding in self.findings:
            for client, outcome in finding.clients.items():
                error = finding.client_errors.get(client, "")
                measured.setdefault(client, []).append(ClientEffect(outcome, error))
        worst_effects = {}
        for client, effects in measured.items():
            worst = min(effects, key=lambda effect: _WORST_FIRST.index(effect.outcome))
            if worst.outcome != "ok" or len(effects) == len(self.findings):
                worst_effects[client] = worst
        return worst_effects

    def harms(self) -> bool:
        return any(map(breaks_a_client, self.findings))

    @property
    def is_harmless_note(self) -> bool:
        return self.label == "note" and not self.harms()


def _cases(sightings: list[Sighting]) -> list[Case]:
    cases: dict[tuple[str, str, str], Case] = {}
    for result, finding in sightings:
        key = (finding.path, _without_counts(finding.expected), _without_counts(finding.seen))
        case = cases.setdefault(key, Case(finding, []))
        if result.probe not in case.probes:
            case.probes.append(result.probe)
    return _different_ones_first(list(cases.values()))


def _different_ones_first(cases: list[Case]) -> list[Case]:
    """A short report shows only a few cases, and the same thing in another place says the least."""
    first_to_see: dict[str, Case] = {}
    for case in cases:
        first_to_see.setdefault(case.finding.seen, case)
    return sorted(cases, key=lambda case: first_to_see[case.finding.seen] is not case)


def _without_counts(text: str) -> str:
    """Counts vary from one request to the next, and say the same. A status does not."""
    return re.sub(r"(?<!HTTP )\b\d[\d,]*", "N", text)


def _easiest_to_reproduce(sightings: list[Sighting]) -> Sighting:
    """A curl command with placeholders cannot be run as it stands, so prefer one without."""
    for sighting in sightings:
        if sighting.request and not sighting.request.template:
            return sighting
    return sightings[0]


def label_of(finding: Finding) -> str:
    if finding.cause == "setup" and finding.severity == "fail":
        return "setup"
    if finding.cause == "model" and finding.severity == "warn":
        return "inconclusive"
    return finding.severity


def fold(results: tuple[Result, ...], skipped: bool = False) -> list[Entry]:
    """Worst first, and otherwise in the order of the plan. `skipped` adds skipped probes' notes."""
    groups: dict[tuple[object, ...], list[Sighting]] = {}
    for result in results:
        if result.status == "skip" and not skipped:
            continue  # its reason is shown instead
        for finding in result.findings:
            key = (
                finding.code,
                finding.origin,
                finding.severity,
                finding.cause,
                finding.ignored,
                finding.message,
            )
            groups.setdefault(key, []).append(Sighting(result, finding))
    return sorted(map(Entry, groups.values()), key=lambda entry: LABELS.index(entry.label))


def _absences(report: Report) -> list[Sighting]:
    sightings = (Sighting(result, one) for result in report.results for one in result.findings)
    return [sighting for sighting in sightings if sighting.is_absence]


def skips(report: Report, with_absent: bool = True) -> dict[str, list[str]]:
    """The skipped probes, by reason."""
    left_out = set()
    if not with_absent:
        left_out = {sighting.finding.message for sighting in _absences(report)}
    reasons: dict[str, list[str]] = {}
    for result in report.results:
        if result.status == "skip" and result.reason not in left_out:
            reasons.setdefault(result.reason or "no reason given", []).append(result.probe)
    return reasons


def repairs(report: Report) -> dict[tuple[str, str], list[str]]:
    """The probes in which the gateway repairs a fault, by its code and message."""
    probes_by_fault: dict[tuple[str, str], list[str]] = {}
    for repair in report.repairs:
        probes_by_fault.setdefault((repair.code, repair.message), []).append(repair.probe)
    return {fault: list(dict.fromkeys(probes)) for fault, probes in probes_by_fault.items()}
