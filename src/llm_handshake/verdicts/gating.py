"""Whether a report is good enough."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ..common.errors import EXIT_FAILED, EXIT_OK, InputError, check_range
from ..common.words import listed
from ..report.completeness import lost_probes
from ..report.model import AGENTS, Finding, Report
from .capabilities import Capability, absent_apis, capabilities
from .families import is_foreign
from .harm import is_harmful, verdict_for
from .profiles import profile_of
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
    With `for_clients`, what harms those clients takes the place of "a probe failed".
    """
    demands = Gate(required, strict, for_clients, min_score)
    demands.check_selected([result.probe for result in report.results])
    if demands.failures(report) or demands.unmet(report):
        return EXIT_FAILED
    return EXIT_OK


class Gate:
    """What a run is asked to meet, checked when it is made."""

    def __init__(
        self,
        required: Iterable[str],
        strict: bool,
        for_clients: Iterable[str],
        min_score: float | None,
    ) -> None:
        self.required = names_in(required)
        self.strict = strict
        self.clients = names_in(for_clients)
        self.min_score = min_score
        for client in self.clients:
            profile_of(client)  # refuses an unknown name
        check_range("--min-score", min_score, 0, 100, whole=False)

    def check_selected(self, probes: Collection[str]) -> None:
        for probe in self.required:
            if probe not in probes:
                advice = "name it in --probes too, or for a whole group use --strict"
                raise InputError(
                    f"the required probe {probe!r} is not among those selected; {advice}"
                )

    def failures(self, report: Report) -> list[str]:
        """What a baseline can excuse: failed probes, or what stands in a named client's way."""
        results = [without_ignored(result) for result in report.results]
        if not self.clients:
            return [result.probe for result in results if result.status == "fail"]
        obstacles = [one for client in self.clients for one in _obstacles(report, client)]
        return list(dict.fromkeys(obstacles))

    def unmet(self, report: Report) -> list[str]:
        """The demands that no baseline excuses, each as a phrase."""
        if not report.complete:
            return [f"the run is incomplete ({report.why_incomplete})"]
        reasons = []
        lost = lost_probes(report)
        if lost:
            reasons.append(f"there was no reply to judge for {listed(lost)}")
        not_passed = [
            f"{result.probe} ({result.status})"
            for result in map(without_ignored, report.results)
            if result.status != "pass" and (self.strict or result.probe in self.required)
        ]
        if not_passed:
            option = "--strict" if self.strict else "--require"
            reasons.append(f"{option} needs a pass from {listed(not_passed)}")
        if self.min_score is not None:
            value = score(report).value
            if value < self.min_score:
                reasons.append(f"the score of {value} is below --min-score {self.min_score:g}")
        return reasons


def _obstacles(report: Report, client: str) -> list[str]:
    """The codes of findings, and a phrase for each thing that could not be shown to work."""
    profile = profile_of(client)
    own = capabilities(report, client)
    if client in AGENTS:
        return _obstacles_of_agent(client, own.get(client)) + _failed_requests(report)
    results = [result for result in report.results if not is_foreign(result, client)]
    if report.results and not results:
        return [f"a selection that has no probe for {client}"]
    counted = {code for capability in own.values() for code in capability.codes}
    obstacles = [
        finding.code
        for result in map(without_ignored, results)
        for finding in result.findings
        if blocks(finding, [client]) and (finding.code in counted or finding.severity == "fail")
    ]
    if set(profile.probes).issubset(report.selection):
        obstacles += [
            f"{name} being unknown"
            for name in profile.needs
            if name in own and own[name].verdict == "unknown" and not own[name].accepted
        ]
    # `all` takes whatever the server offers. Any other selection asks for its APIs.
    asked_by_name = bool(report.selection) and "all" not in report.selection
    if asked_by_name or not own:
        own_report = replace(report, results=tuple(results))
        obstacles += [f"the absent {api} API" for api in absent_apis(own_report)]
    return obstacles


def _obstacles_of_agent(name: str, capability: Capability | None) -> list[str]:
    if capability is None:
        return [f"the probe {name} not being selected"]
    if capability.verdict == "works" or capability.accepted:
        return []
    return list(capability.codes) or [f"{name} being unknown"]


def _failed_requests(report: Report) -> list[str]:
    """A request of the user's own must pass, whichever agent is checked beside it."""
    own = [without_ignored(result) for result in report.results if result.area == "request"]
    findings = [finding for result in own for finding in result.findings]
    return [one.code for one in findings if one.severity == "fail" or one.cause == "rejected"]


def blocks(finding: Finding, clients: Sequence[str]) -> bool:
    """Whether a finding fails a gate. For a client, an unmeasured failure is never harmless."""
    is_failure = finding.severity == "fail"
    if not clients:
        return is_failure
    verdicts = {verdict_for(finding, client) for client in clients}
    if "unknown" in verdicts and (is_failure or finding.cause == "setup"):
        return True
    return any(map(is_harmful, verdicts))


def names_in(given: Iterable[str]) -> tuple[str, ...]:
    """The names in one or more comma-separated lists, each once."""
    if isinstance(given, str):
        given = [given]
    names = [name.strip() for part in given for name in part.split(",")]
    return tuple(dict.fromkeys(name for name in names if name))
