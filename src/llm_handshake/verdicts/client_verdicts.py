"""What a report means for each client: overall, by capability and by area."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..report.model import CLIENTS, Report, Result
from .agents import agent_results
from .capabilities import Capability, capabilities
from .harm import Verdict, worst_verdict
from .reach import exercised_by
from .scoring import by_area, judged


class ClientVerdict(NamedTuple):
    verdict: Verdict
    features: dict[str, Verdict]  # by area; the name is that of the JSON member
    capabilities: dict[str, Capability]


def client_verdicts(report: Report) -> dict[str, ClientVerdict]:
    """For the clients of --for, or else for all. Empty when nothing was judged.

    An ignored finding counts: the client still meets it.
    """
    verdicts = {}
    agents = [result.probe for result in agent_results(report)]
    for client in report.for_clients or (*CLIENTS, *agents):
        own = capabilities(report, client)
        areas = {}
        for area, results in by_area(report.results).items():
            verdict = _area_verdict(results, own)
            if verdict:
                areas[area] = verdict
        if areas:
            overall = worst_verdict(capability.verdict for capability in own.values())
            verdicts[client] = ClientVerdict(overall, areas, own)
    return verdicts


def _area_verdict(results: Sequence[Result], own: dict[str, Capability]) -> Verdict | None:
    """The worst of what the area's probes exercise. None when they say nothing of this client."""
    names = {name for result in results for name in _in_area(result)}
    verdicts = [own[name].verdict for name in names if name in own]
    if not verdicts:
        return None
    worst = worst_verdict(verdicts)
    if worst == "breaks" or any(map(judged, results)):
        return worst
    return None


def _in_area(result: Result) -> tuple[str, ...]:
    """A plain answer has usage too, but a stream that lacks it is no fault of the area "chat"."""
    subject, *others = exercised_by(result)
    return (subject, *(name for name in others if not name.endswith("usage")))
