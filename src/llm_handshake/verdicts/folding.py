"""One fault is shown once, however many probes and fields it touched."""

from __future__ import annotations

from typing import NamedTuple

from ..report.model import Finding, Outcome, Report, RequestRecord, Result
from .harm import breaks_a_client

# What an entry is called, in the order that entries are shown.
LABELS = ("setup", "fail", "warn", "inconclusive", "note")
_WORST_FIRST = ("raises", "wrong", "ok")


class Sighting(NamedTuple):
    """A finding, with the result that it is in."""

    result: Result
    finding: Finding

    @property
    def request(self) -> RequestRecord | None:
        if 0 <= self.finding.request < len(self.result.requests):
            return self.result.requests[self.finding.request]
        return None


class ClientEffect(NamedTuple):
    """What a client was measured to do on meeting a fault."""

    outcome: Outcome
    error: str


class Entry:
    """Findings that say the same thing, to be shown once."""

    def __init__(self, sightings: list[Sighting]) -> None:
        self.findings = [sighting.finding for sighting in sightings]
        self.finding = self.findings[0]
        self.label = label_of(self.finding)
        self.probes = list(dict.fromkeys(sighting.result.probe for sighting in sightings))
        self.hints = list(dict.fromkeys(finding.hint for finding in self.findings if finding.hint))
        self.any_client = any(finding.any_client for finding in self.findings)
        self.example = _easiest_to_reproduce(sightings)
        self.places: dict[str, Finding] = {}
        for finding in (self.example.finding, *self.findings):
            self.places.setdefault(finding.path, finding)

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


def fold(results: tuple[Result, ...]) -> list[Entry]:
    """Worst first, and otherwise in the order of the plan."""
    groups: dict[tuple[object, ...], list[Sighting]] = {}
    for result in results:
        if result.status == "skip":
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


def skips(report: Report) -> dict[str, list[str]]:
    """The skipped probes, by reason."""
    reasons: dict[str, list[str]] = {}
    for result in report.results:
        if result.status == "skip":
            reasons.setdefault(result.reason or "no reason given", []).append(result.probe)
    return reasons


def repairs(report: Report) -> dict[tuple[str, str], list[str]]:
    """The probes in which the gateway repairs a fault, by its code and message."""
    probes_by_fault: dict[tuple[str, str], list[str]] = {}
    for repair in report.repairs:
        probes_by_fault.setdefault((repair.code, repair.message), []).append(repair.probe)
    return {fault: list(dict.fromkeys(probes)) for fault, probes in probes_by_fault.items()}
