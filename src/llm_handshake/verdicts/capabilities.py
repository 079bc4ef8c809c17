"""What an application can do on this endpoint: a verdict for each thing that it may need.

A capability's verdict follows from three things: the findings that reach it (reach.py), what each
does to the client (harm.py), and whether any of its probes gave evidence.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..report.model import AGENTS, Finding, Report, Result, identity
from .agents import agent_harm, agent_results
from .families import is_foreign
from .harm import Harm, harm_to, is_harmful
from .harm import Verdict as Verdict
from .luck import is_inconclusive, names_a_code
from .reach import (
    OF_A_DIALECT,
    Reach,
    exercised_by,
    left_no_answer,
    split,
    was_an_error,
    was_worked_around,
)
from .scoring import standing
from .workarounds import WITHOUT_STREAMING

ACCEPTED = "(accepted with --ignore)"

# A loop is made of a call and an answer, so what harms those harms the loop.
_MADE_OF = {
    "tool-loop": ("chat", "tool-calls"),
    "streamed-tool-loop": ("streaming", "streamed-tool-calls"),
}
# When one of these could not be tried, a break in what it builds on is the reason.
_BUILDS_ON = {
    "streaming": ("chat",),
    "tool-calls": ("chat",),
    "structured-output": ("chat",),
    "streamed-tool-calls": ("streaming", "tool-calls"),
    "streamed-tool-loop": ("tool-calls",),
    "text-with-tools": ("tool-calls",),
}
# A loop is not shown to work without a call, an answer, and proof that a result arrives.
_NEEDS_EVIDENCE_OF = {
    "tool-loop": ("tool-calls", "chat"),
    "streamed-tool-loop": ("streamed-tool-calls", "tool-loop"),
}
_STREAMED = ("streaming", "streamed-tool-calls", "streamed-tool-loop")
_ABSENT_ROUTES = ("optional_route_absent", "extension_route_absent", "route_switched_off")


class Capability(NamedTuple):
    verdict: Verdict
    condition: str = ""  # one line: the limit, why it breaks, or why it is unknown
    codes: tuple[str, ...] = ()  # the findings behind the verdict, the deciding one first
    accepted: bool = False  # all of those are ignored, so it does not fail a gate


class _Reason(NamedTuple):
    """Why a capability does not simply work."""

    harm: Harm
    finding: Finding | None = None  # None for a probe that was skipped
    about_request: bool = False  # the server refused or dropped what was sent

    @property
    def ignored(self) -> bool:
        return bool(self.finding and self.finding.ignored)

    @property
    def rank(self) -> tuple[int, bool]:
        """Worst first. `limited` says that the rest works, so a serious doubt comes before it."""
        order = ("breaks", "unknown", "limited", "small doubt")
        if self._is_small_doubt:
            return order.index("small doubt"), self.ignored
        return order.index(self.harm.verdict), self.ignored

    @property
    def _is_small_doubt(self) -> bool:
        """Whether it is only a warning about the server, whose effect is not known."""
        if self.harm.verdict != "unknown" or self.finding is None:
            return False
        return self.finding.cause == "server" and self.finding.severity == "warn"


def capabilities(report: Report, client: str | None = None) -> dict[str, Capability]:
    """By name, in the order to show them. Without a client, for applications in general."""
    agents = {
        result.probe: _of_an_agent(result)
        for result in agent_results(report)
        if client in (None, result.probe)
    }
    if client in AGENTS:
        return agents
    return _Assessment(report, client).all() | agents


def _of_an_agent(result: Result) -> Capability:
    harm, findings = agent_harm(result)
    codes = tuple(dict.fromkeys(finding.code for finding in findings))
    if findings and all(finding.ignored for finding in findings):
        return Capability(harm.verdict, f"{harm.condition} {ACCEPTED}", codes, accepted=True)
    return Capability(harm.verdict, harm.condition, codes)


def shown_capabilities(report: Report) -> dict[str, Capability]:
    """Those of the one client that --for names, or else the general ones."""
    if len(report.for_clients) == 1:
        return capabilities(report, report.for_clients[0])
    return capabilities(report)


def not_offered(report: Report) -> list[str]:
    """The optional APIs, routes and settings that the server lacks. They have no capabilities."""
    routes = [
        result.probe.removeprefix("route-")
        for result in report.results
        if any(finding.code in _ABSENT_ROUTES for finding in result.findings)
    ]
    options = [exercised_by(result)[0] for result in report.results if _lacks_option(result)]
    return list(dict.fromkeys([*absent_apis(report), *routes, *options]))


def _lacks_option(result: Result) -> bool:
    return any(finding.code.endswith("_not_offered") for finding in result.findings)


def absent_apis(report: Report) -> list[str]:
    """The APIs that a probe tried to use, and found absent."""
    apis = [_api_of(result) for result in report.results if _found_absent(result)]
    return list(dict.fromkeys(apis))


def _of_offered_apis(report: Report) -> list[Result]:
    """Without those of an absent API, or of a route that was skipped because of one."""
    absent = absent_apis(report)
    reasons = {result.reason for result in report.results if _found_absent(result)} - {""}
    return [
        result
        for result in report.results
        if _api_of(result) not in absent
        and result.reason not in reasons
        and not _lacks_option(result)
        and not result.agent
    ]


def _found_absent(result: Result) -> bool:
    if result.agent:  # its own verdict says so
        return False
    if result.status != "skip" or result.area == "routes":  # the route map uses no API
        return False
    return any(finding.code.endswith("_absent") for finding in result.findings)


def _api_of(result: Result) -> str:
    prefix, _ = split(exercised_by(result)[0])
    return prefix.removesuffix(".") or "chat"


class _Assessment:
    def __init__(self, report: Report, client: str | None) -> None:
        self._client = client
        self._complete = report.complete
        results = [result for result in _of_offered_apis(report) if _applies_to(result, client)]
        self._reach = Reach(results, client)
        self._probes: dict[str, list[Result]] = {}
        self._found: dict[str, list[_Reason]] = {}
        for result in results:
            for name in exercised_by(result):
                self._probes.setdefault(name, []).append(result)
        for result in results:
            for finding in result.findings:
                self._count(finding, result)

    def all(self) -> dict[str, Capability]:
        # A finding can show a capability that no probe set out to exercise.
        harmed = [
            name
            for name, reasons in self._found.items()
            if any(is_harmful(reason.harm.verdict) for reason in reasons)
        ]
        names = _in_order([*self._probes, *harmed])
        return {name: _capability(self._reasons(name)) for name in names}

    def _count(self, finding: Finding, result: Result) -> None:
        if finding.code in _ABSENT_ROUTES:
            return
        about_request = was_an_error(finding, result) or finding.code.endswith("_dropped")
        for name in self._reach.of(finding, result):
            if self._is_measured_elsewhere(name, finding, result):
                continue
            harm = harm_to(_as_met_by(name, finding), self._client)
            if harm.verdict != "works":
                self._found.setdefault(name, []).append(_Reason(harm, finding, about_request))

    def _is_measured_elsewhere(self, name: str, finding: Finding, result: Result) -> bool:
        """A loop's second turn is an ordinary reply, and clients were measured on those.

        A stream that we hung up on is only the start of an ordinary one.
        """
        if finding.clients:
            return False
        parts = _related(name, _MADE_OF)
        if result.probe.endswith("hang-up"):
            parts.append(name)
        return any(
            identity(other) == identity(finding) and other.clients
            for part in parts
            for of_part in self._probes.get(part, ())
            for other in of_part.findings
        )

    def _reasons(self, name: str) -> list[_Reason]:
        reasons = self._harms(name)
        if name not in self._probes:
            return reasons
        doubts = self._doubts(name)
        if not doubts:
            return reasons
        inherited = [
            reason
            for base in _related(name, _BUILDS_ON)
            for reason in self._harms(base)
            if reason.harm.verdict == "breaks" and _carries_over(reason, base, name)
        ]
        if inherited:
            return reasons + inherited
        # A harm that kept the other probes from running already explains their lack of evidence.
        explained = {reason.finding.code for reason in reasons if reason.finding}
        return reasons + [doubt for doubt in doubts if not _follows_from(doubt, explained)]

    def _harms(self, name: str) -> list[_Reason]:
        reasons = list(self._found.get(name, ()))
        for part in _related(name, _MADE_OF):
            reasons += self._found.get(part, ())
        prefix, own_name = split(name)
        if own_name == "streamed-tool-loop":  # it sends the same history as the plain loop
            plain = self._found.get(f"{prefix}tool-loop", ())
            reasons += [reason for reason in plain if reason.about_request]
        return reasons

    def _doubts(self, name: str) -> list[_Reason]:
        """Why there is no evidence that it works. Empty when there is some."""
        doubts = self._own_doubts(name)
        for base in _related(name, _NEEDS_EVIDENCE_OF):
            doubts += self._doubts(base)
        return doubts

    def _own_doubts(self, name: str) -> list[_Reason]:
        results = self._probes.get(name, [])
        doubts = list(filter(None, (self._doubt(name, result) for result in results)))
        cut_short = not self._complete and any(result.status == "skip" for result in results)
        if len(doubts) == len(results) or cut_short or self._was_beyond_the_model(name):
            return doubts
        return []

    def _was_beyond_the_model(self, name: str) -> bool:
        """Then other probes are no evidence either: a forced call is not an automatic one."""
        own = [result for result in self._probes[name] if exercised_by(result)[0] == name]
        return bool(own) and all(standing(result) == "inconclusive" for result in own)

    def _doubt(self, name: str, result: Result) -> _Reason | None:
        """Why this result is no evidence about the capability."""
        if result.status == "skip":
            return _Reason(Harm("unknown", f"not checked: {result.reason}"))
        for finding in result.findings:
            if _proves_nothing(finding) or self._is_refusal_of_another(name, finding, result):
                if was_worked_around(finding, result):  # it is evidence only for the other form
                    return _Reason(Harm("limited", finding.workaround), finding)
                return _Reason(Harm("unknown", finding.message), finding)
        if result.fragment:
            return _Reason(Harm("unknown", "only a fragment of the reply was saved"))
        return None

    def _is_refusal_of_another(self, name: str, finding: Finding, result: Result) -> bool:
        """Whether the request got no answer because of some other capability."""
        return left_no_answer(finding) and name not in self._reach.of(finding, result)


def _proves_nothing(finding: Finding) -> bool:
    if finding.cause == "model":
        return is_inconclusive(finding)
    if finding.cause == "setup":
        return finding.severity == "fail"
    return finding.code == "input_unproven"


def _applies_to(result: Result, client: str | None) -> bool:
    """Nothing is claimed of a client in an API that it was not measured in."""
    if is_foreign(result, client):
        return False
    if client not in result.unmeasured_clients:
        return True
    return any(client in finding.clients for finding in result.findings)


def _as_met_by(name: str, finding: Finding) -> Finding:
    """For a streamed capability, the advice not to stream is no workaround."""
    if finding.workaround == WITHOUT_STREAMING and _is_streamed(name):
        return replace(finding, workaround="")
    return finding


def _carries_over(reason: _Reason, base: str, name: str) -> bool:
    """A faulty plain reply says nothing of a stream."""
    return reason.about_request or _is_streamed(base) == _is_streamed(name)


def _is_streamed(name: str) -> bool:
    return split(name)[1] in _STREAMED


def _related(name: str, table: Mapping[str, tuple[str, ...]]) -> list[str]:
    prefix, own_name = split(name)
    return [prefix + other for other in table.get(own_name, ())]


def _follows_from(doubt: _Reason, codes: set[str]) -> bool:
    if doubt.finding:
        return doubt.finding.code in codes
    return names_a_code(doubt.harm.condition, codes)


def _capability(reasons: Sequence[_Reason]) -> Capability:
    if not reasons:
        return Capability("works")
    ordered = sorted(reasons, key=lambda reason: reason.rank)
    verdict = ordered[0].harm.verdict
    condition = ordered[0].harm.condition
    if verdict == "limited":  # the application has to keep to every one of the limits
        limits = [reason.harm.condition for reason in ordered if reason.harm.verdict == "limited"]
        condition = _joined(limits)
    accepted = all(reason.ignored for reason in reasons)
    if accepted:
        condition = f"{condition} {ACCEPTED}"
    codes = [reason.finding.code for reason in ordered if reason.finding]
    return Capability(verdict, condition, tuple(dict.fromkeys(codes)), accepted)


def _joined(limits: list[str]) -> str:
    """Each clause once, though several findings may have it."""
    clauses = [clause for limit in limits for clause in limit.removesuffix(".").split("; ")]
    return "; ".join(dict.fromkeys(clauses))


def _in_order(names: list[str]) -> list[str]:
    """The unprefixed dialect first, and then API by API."""
    prefixes = ["", *(split(name)[0] for name in names)]

    def position(name: str) -> tuple[int, int]:
        prefix, own_name = split(name)
        if own_name in OF_A_DIALECT:
            return prefixes.index(prefix), OF_A_DIALECT.index(own_name)
        return prefixes.index(prefix), -1

    return sorted(dict.fromkeys(names), key=position)
