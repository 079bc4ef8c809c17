"""What an application can do on this endpoint: a verdict for each thing that it may need."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..report.model import CLIENTS, Report, Result
from .harm import Verdict as Verdict
from .harm import verdict_for
from .scoring import by_area, judged


class Capability(NamedTuple):
    verdict: Verdict
    condition: str = ""  # one line: the limit, why it breaks, or why it is unknown
    codes: tuple[str, ...] = ()  # the findings behind the verdict, the deciding one first


def capabilities(report: Report, client: str | None = None) -> dict[str, Capability]:
    """By name, in the order to show them. Without a client, for applications in general."""
    clients = [client] if client else CLIENTS
    return {
        area.replace(" ", "-"): _capability(results, clients)
        for area, results in by_area(report.results).items()
    }


def not_offered(report: Report) -> list[str]:
    """The optional APIs that the server does not have. They have no capabilities."""
    return [
        area
        for area, results in by_area(report.results).items()
        if any(found.code == f"{area}_absent" for result in results for found in result.findings)
    ]


def _capability(results: Sequence[Result], clients: Sequence[str]) -> Capability:
    for result in results:
        for finding in result.findings:
            if any(verdict_for(finding, client) == "breaks" for client in clients):
                return Capability("breaks", finding.message, (finding.code,))
    if not all(map(judged, results)):
        return Capability("unknown", "its probes gave no evidence")
    return Capability("works")
