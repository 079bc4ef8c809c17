"""Compares the verdicts of `check --for AGENT` with what the real agent did."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from llm_handshake import Config, run_checks
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import Fault
from llm_handshake.mock.messages import Request
from llm_handshake.report.model import Report
from llm_handshake.verdicts.capabilities import capabilities

# The verdict is `unknown` on purpose after these: the fault may be the model's, or the user's.
_NOT_THE_SERVERS = ("model", "setup")


class Comparison(NamedTuple):
    fault: str
    outcome: str  # of the real agent
    verdict: str
    kind: str  # "match", "withheld", "mismatch" or "false works"


def checked(agent: str, faults: list[Fault]) -> tuple[Report, list[Request]]:
    with MockServer(faults) as mock:
        config = Config(
            base_url=mock.base_url,
            model="mock-chat",
            api_key="made-up-key",
            probes=agent,
            allow_inference=True,
            timeout=10,
        )
        return run_checks(config), list(mock.requests)


def compare(agent: str, fault: Fault, outcome: str) -> Comparison:
    report, _ = checked(agent, [fault])
    capability = capabilities(report, agent)[agent]
    verdict = capability.verdict
    foreseen = {"works": "fine", "breaks": "failed", "unknown": ""}.get(verdict)
    if verdict == "limited":  # the real agent ran without any setting that the verdict names
        foreseen = "fallback" if "without streaming" in capability.condition else "failed"
    happened = outcome if outcome in ("fine", "fallback") else "failed"
    causes = {finding.cause for finding in report.results[0].findings}
    kind = "mismatch"
    if foreseen == happened:
        kind = "match"
    elif verdict == "works" and happened == "failed":
        kind = "false works"
    elif verdict == "unknown" and causes.intersection(_NOT_THE_SERVERS):
        kind = "withheld"
    return Comparison(fault.name, outcome, verdict, kind)


def summary(comparisons: Iterable[Comparison]) -> str:
    counts = Counter(one.kind for one in comparisons)
    kinds = ("match", "withheld", "mismatch", "false works")
    return f"of {counts.total()}: " + ", ".join(f"{counts[kind]} {kind}" for kind in kinds)
