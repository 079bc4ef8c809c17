"""What a report means for each client, area by area."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..report.model import CLIENTS, Report, Result
from .harm import Verdict, verdict_for, worst_verdict
from .scoring import by_area, judged


class ClientVerdict(NamedTuple):
    verdict: Verdict
    features: dict[str, Verdict]  # by area; the name is that of the JSON member

    def areas_with(self, verdict: Verdict) -> list[str]:
        return [area for area, own in self.features.items() if own == verdict]


def client_verdicts(report: Report) -> dict[str, ClientVerdict]:
    """Empty when nothing was judged. An ignored finding counts: the client still meets it."""
    results_by_area = by_area(report.results)
    verdicts = {}
    for client in CLIENTS:
        areas = {}
        for area, results in results_by_area.items():
            verdict = _area_verdict(results, client)
            if verdict:
                areas[area] = verdict
        if areas:
            verdicts[client] = ClientVerdict(worst_verdict(areas.values()), areas)
    return verdicts


def _applies_to(result: Result, client: str) -> bool:
    if client not in result.unmeasured_clients:
        return True
    return any(client in finding.clients for finding in result.findings)


def _area_verdict(area_results: Sequence[Result], client: str) -> Verdict | None:
    """None when no probe of the area says anything about this client."""
    results = [result for result in area_results if _applies_to(result, client)]
    verdicts = {
        verdict_for(finding, client)
        for result in results
        for finding in result.findings
        if finding.cause in ("server", "rejected")
    }
    if "breaks" in verdicts:
        return "breaks"
    if not any(map(judged, results)):
        return None
    if "unknown" in verdicts or not all(map(judged, results)):
        return "unknown"
    return "works"
