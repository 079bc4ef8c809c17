"""Whether a report is good enough."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from ..common.errors import EXIT_FAILED, EXIT_OK, InputError, check_range, unknown
from ..common.words import listed
from ..report.model import CLIENTS, Finding, Report
from .scoring import score, without_ignored


def gate(
    report: Report,
    required: Iterable[str] = (),
    *,
    strict: bool = False,
    for_clients: Iterable[str] = (),
    min_score: float | None = None,
) -> int:
    """An exit code: 0 if the report passes, else 1.

    It does not pass if the run is incomplete, a probe failed, a probe that must pass did not,
    or the score is too low.
    With `for_clients`, what breaks those clients takes the place of "a probe failed".
    """
    rules = Gate(required, strict, for_clients, min_score)
    rules.check_selected([result.probe for result in report.results])
    return EXIT_FAILED if rules.failures(report) or rules.unmet(report) else EXIT_OK


class Gate:
    """What a run is asked to meet, checked when it is made."""

    def __init__(
        self,
        required: Iterable[str],
        strict: bool,
        for_clients: Iterable[str],
        min_score: float | None,
    ) -> None:
        self.required = _names(required)
        self.strict = strict
        self.clients = _names(for_clients)
        self.min_score = min_score
        for client in self.clients:
            if client not in CLIENTS:
                raise unknown("client", client, CLIENTS, f"choose from {', '.join(CLIENTS)}")
        check_range("--min-score", min_score, 0, 100, whole=False)

    def check_selected(self, probes: Collection[str]) -> None:
        for probe in self.required:
            if probe not in probes:
                advice = "name it in --probes too, or for a whole group use --strict"
                raise InputError(
                    f"the required probe {probe!r} is not among those selected; {advice}"
                )

    def failures(self, report: Report) -> list[str]:
        """What a baseline can excuse: failed probes, or the codes that may break a named client."""
        results = [without_ignored(result) for result in report.results]
        if not self.clients:
            return [result.probe for result in results if result.status == "fail"]
        findings = (finding for result in results for finding in result.findings)
        return list(
            dict.fromkeys(finding.code for finding in findings if blocks(finding, self.clients))
        )

    def unmet(self, report: Report) -> list[str]:
        """The demands that no baseline excuses, each as a phrase."""
        if not report.complete:
            return [f"the run is incomplete ({report.why_incomplete})"]
        statuses = [(result.probe, without_ignored(result).status) for result in report.results]
        lacking = [
            f"{probe} ({status})"
            for probe, status in statuses
            if status != "pass" and (self.strict or probe in self.required)
        ]
        reasons = []
        if lacking:
            reasons.append(
                f"{'--strict' if self.strict else '--require'} needs a pass from {listed(lacking)}"
            )
        if self.min_score is not None and (value := score(report).value) < self.min_score:
            reasons.append(f"the score of {value} is below --min-score {self.min_score:g}")
        return reasons


def blocks(finding: Finding, clients: Sequence[str]) -> bool:
    """Whether a finding fails a gate. For a client, an unmeasured failure is never harmless."""
    if not clients:
        return finding.severity == "fail"
    outcomes = {finding.clients.get(client) for client in clients}
    unmeasured_failure = finding.severity == "fail" and None in outcomes
    return finding.any_client or unmeasured_failure or not outcomes.isdisjoint(("raises", "wrong"))


def _names(given: Iterable[str]) -> tuple[str, ...]:
    parts = [given] if isinstance(given, str) else given
    return tuple(
        dict.fromkeys(name.strip() for part in parts for name in part.split(",") if name.strip())
    )
