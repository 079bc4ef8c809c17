"""Whether a finding harms a client.

`verdict_for` is the one place that decides this. The gate, the client verdicts, the comparison
and the choice of which findings to show all ask it, so they cannot disagree.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from ..report.model import CLIENTS, Finding

Verdict = Literal["breaks", "limited", "unknown", "works"]
VERDICTS: tuple[Verdict, ...] = ("breaks", "limited", "unknown", "works")  # worst first


def verdict_for(finding: Finding, client: str) -> Verdict:
    """What this finding alone means for the client."""
    outcome = finding.clients.get(client)
    if finding.any_client or outcome in ("raises", "wrong"):
        return "breaks"
    if outcome == "ok" or finding.severity == "note":
        return "works"
    return "unknown"


def breaks_a_client(finding: Finding) -> bool:
    clients = {*CLIENTS, *finding.clients}
    return any(verdict_for(finding, client) == "breaks" for client in clients)


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=VERDICTS.index)
