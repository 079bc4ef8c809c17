"""What a report means for each client, feature by feature."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..report.model import CLIENTS, Finding, Report, Result
from .scoring import by_feature, judged

Verdict = Literal["breaks", "unknown", "works"]
VERDICTS: tuple[Verdict, ...] = ("breaks", "unknown", "works")  # worst first


class ClientVerdict(NamedTuple):
    verdict: Verdict
    features: dict[str, Verdict]

    def having(self, verdict: Verdict) -> list[str]:
        return [feature for feature, own in self.features.items() if own == verdict]


def client_verdicts(report: Report) -> dict[str, ClientVerdict]:
    """Empty when nothing was judged. An ignored finding still counts: ignoring it does not mend the client."""
    groups = by_feature(report.results)
    verdicts = {}
    for client in CLIENTS:
        features = {
            name: verdict
            for name, group in groups.items()
            if (verdict := _on_feature(group, client))
        }
        if features:
            verdicts[client] = ClientVerdict(min(features.values(), key=VERDICTS.index), features)
    return verdicts


def _concerns(result: Result, client: str) -> bool:
    return client not in result.unmeasured_clients or any(
        client in finding.clients for finding in result.findings
    )


def _on_feature(group: Sequence[Result], client: str) -> Verdict | None:
    results = [result for result in group if _concerns(result, client)]
    findings = (finding for result in results for finding in result.findings)
    effects = {
        _effect(finding, client) for finding in findings if finding.cause in ("server", "rejected")
    }
    if "breaks" in effects:
        return "breaks"
    reached = [judged(result) for result in results]
    if not any(reached):
        return None
    return "works" if all(reached) and "unknown" not in effects else "unknown"


def _effect(finding: Finding, client: str) -> Verdict:
    outcome = finding.clients.get(client)
    if finding.any_client or outcome in ("raises", "wrong"):
        return "breaks"
    return "works" if outcome == "ok" or finding.severity == "note" else "unknown"
