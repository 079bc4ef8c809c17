"""One fault is shown once, however many probes and fields it touched."""

from __future__ import annotations

from typing import NamedTuple

from ..report.model import Finding, Outcome, Report, RequestRecord, Result

# What an entry is called, in the order that entries are shown.
LABELS = ("setup", "fail", "warn", "inconclusive", "note")
_WORST_FIRST = ("raises", "wrong", "ok")


class Sighting(NamedTuple):
    result: Result
    finding: Finding

    @property
    def request(self) -> RequestRecord | None:
        requests, position = self.result.requests, self.finding.request
        return requests[position] if 0 <= position < len(requests) else None


class Entry:
    """Findings that tell the same story."""

    def __init__(self, sightings: list[Sighting]) -> None:
        self.findings = [finding for _, finding in sightings]
        self.finding = self.findings[0]
        self.label = label_of(self.finding)
        self.probes = list(dict.fromkeys(result.probe for result, _ in sightings))
        self.hints = list(dict.fromkeys(finding.hint for finding in self.findings if finding.hint))
        self.any_client = any(finding.any_client for finding in self.findings)
        # The sighting to reproduce: a curl command with placeholders cannot be run as it stands.
        self.example = min(
            sightings, key=lambda sighting: not sighting.request or sighting.request.template
        )
        self.places: dict[str, Finding] = {}
        for finding in (self.example.finding, *self.findings):
            self.places.setdefault(finding.path, finding)

    def clients(self) -> dict[str, tuple[Outcome, str]]:
        """Each measured client's worst outcome, with its error. It is `ok` only if it was so every time."""
        measured: dict[str, list[tuple[Outcome, str]]] = {}
        for finding in self.findings:
            for client, outcome in finding.clients.items():
                measured.setdefault(client, []).append(
                    (outcome, finding.client_errors.get(client, ""))
                )
        worst = {
            client: min(seen, key=lambda one: _WORST_FIRST.index(one[0]))
            for client, seen in measured.items()
        }
        return {
            client: effect
            for client, effect in worst.items()
            if effect[0] != "ok" or len(measured[client]) == len(self.findings)
        }

    def harms(self) -> bool:
        return self.any_client or any(outcome != "ok" for outcome, _ in self.clients().values())


def label_of(finding: Finding) -> str:
    if finding.cause == "setup" and finding.severity == "fail":
        return "setup"
    return (
        "inconclusive"
        if finding.cause == "model" and finding.severity == "warn"
        else finding.severity
    )


def fold(results: tuple[Result, ...]) -> list[Entry]:
    """Worst first, and otherwise in the order of the plan."""
    groups: dict[tuple[object, ...], list[Sighting]] = {}
    for result in results:
        for finding in (
            result.findings if result.status != "skip" else ()
        ):  # a skip's reason says it all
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
    """The probes in which the gateway mends a fault, by its code and message."""
    mended: dict[tuple[str, str], list[str]] = {}
    for repair in report.repairs:
        mended.setdefault((repair.code, repair.message), []).append(repair.probe)
    return {fault: list(dict.fromkeys(probes)) for fault, probes in mended.items()}
