"""A coding agent's verdict. It rests on one probe, which has the agent's name."""

from __future__ import annotations

from ..report.model import Finding, Report, Result
from .harm import Harm, harm_to, worst_verdict

PROTOCOL_ONLY = "This is about the protocol, and not about how well the model writes code."


def agent_results(report: Report) -> list[Result]:
    return [result for result in report.results if result.agent]


def agent_harm(result: Result) -> tuple[Harm, list[Finding]]:
    """The verdict with its cause, and the findings that decide it."""
    harms = [(harm_to(finding, result.probe), finding) for finding in result.findings]
    verdicts = {harm.verdict for harm, _ in harms}
    if "breaks" not in verdicts:
        if result.status == "skip":
            return Harm("unknown", f"not checked: {result.reason}"), []
        if "unknown" in verdicts:
            verdicts = {"unknown"}  # `limited` would say that the rest works
    verdict = worst_verdict(verdicts or ["works"])
    if verdict == "works":
        return Harm("works"), []
    deciding = [(harm, finding) for harm, finding in harms if harm.verdict == verdict]
    conditions = dict.fromkeys(harm.condition.removesuffix(".") for harm, _ in deciding)
    return Harm(verdict, "; ".join(conditions)), [finding for _, finding in deciding]
