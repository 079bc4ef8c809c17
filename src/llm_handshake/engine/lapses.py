"""Requests that a server left without an answer, and whether it has stopped answering.

A lapse is a failure that need not be about the request: a timeout, a dropped connection, a 429,
a 502, or a 404 from a route that has answered before. Requests are taken in the order in which
they started, because a timeout arrives long after the answers to later requests.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..findings.rule import Found
from ..rules.errors.complaints import was_accepted
from ..rules.errors.status import MODEL_REJECTED, NOT_THERE, RATE_LIMITED, ROUTE_NOT_FOUND
from ..rules.http.connection import CONNECT
from ..rules.run import STOPPED_ANSWERING
from .judge import Judged
from .plan import Planned

_Route = tuple[str, str | None]  # the API, and the kind of model


class Lapse(NamedTuple):
    started: float
    planned: Planned
    finding: Found
    in_parallel: bool


class Lapses:
    def __init__(self) -> None:
        self.in_a_row: list[Lapse] = []  # of requests that started after the last answered one
        self._last_on_route: dict[_Route, tuple[float, str]] = {}  # (start, step) of an answer
        self._not_found: dict[str, Lapse] = {}  # by step; answers on other routes do not end these
        self.last_answered = ""  # a step that ran a model
        self._last_answer_started = float("-inf")
        self._unanswered: list[tuple[float, str]] = []  # (start, step), with no answer after it

    @property
    def models_that_answered(self) -> set[str | None]:
        return {kind for _, kind in self._last_on_route}

    def has_answered(self, planned: Planned) -> bool:
        """Whether this request's model has answered on its route."""
        return _route_of(planned) in self._last_on_route

    def observe(self, planned: Planned, judged: Judged, started: float) -> None:
        finding = self._lapse_in(planned, judged)
        if finding or (judged.reply.status or 0) >= 500:
            # A request that brought the server down may have started before the last answer.
            self._unanswered.append((started, planned.step.name))
        if finding and _says_not_found(finding) and self.has_answered(planned):
            self._not_found[finding.step] = Lapse(started, planned, finding, judged.in_parallel)
        if finding and started > self._last_answer_started:
            self.in_a_row.append(Lapse(started, planned, finding, judged.in_parallel))
            self.in_a_row.sort(key=lambda lapse: lapse.started)
        elif not finding and self._shows_health(planned, judged):
            self._note_answer(planned, started)

    def _lapse_in(self, planned: Planned, judged: Judged) -> Found | None:
        is_lost_route = judged.reply.status in NOT_THERE and self.has_answered(planned)
        for finding in judged.findings:
            if finding.rule.effect == "transient" or finding.rule is CONNECT:
                return finding
            if is_lost_route and _says_not_found(finding):
                return finding
        return None

    def _shows_health(self, planned: Planned, judged: Judged) -> bool:
        if planned.step.inference:
            return was_accepted(judged.reply)
        # A gateway answers these by itself, so they say nothing for the model behind it.
        if any(lapse.planned.step.inference for lapse in self.in_a_row):
            return False
        return (judged.reply.status or 500) < 500

    def _note_answer(self, planned: Planned, started: float) -> None:
        self.in_a_row = [lapse for lapse in self.in_a_row if lapse.started > started]
        if not planned.step.inference:
            return
        route, answer = _route_of(planned), (started, planned.step.name)
        self._last_on_route[route] = max(answer, self._last_on_route.get(route, answer))
        self._unanswered = [(start, step) for start, step in self._unanswered if start > started]
        if started > self._last_answer_started:
            self._last_answer_started = started
            self.last_answered = planned.step.name

    def explain(self, finding: Found, run_stopped: bool) -> Found | None:
        """Rewrites a finding to say that the server stopped answering. None if it did not."""
        lapse = next((one for one in self.in_a_row if one.planned.step.name == finding.step), None)
        if lapse is None:
            return self._explain_lost_route(finding)
        if lapse.finding.rule is not finding.rule or not self.last_answered:
            return None
        if _says_not_found(finding):
            found = STOPPED_ANSWERING.at(finding.path, finding.expected, finding.seen)
            return replace(found, step=finding.step, hint=self._hint())
        if run_stopped and finding.rule is not RATE_LIMITED:
            return replace(finding, hint=self._hint())
        return None

    def has_passed(self, finding: Found) -> bool:
        """Whether this is a lapse, and the model has answered a later request."""
        if finding.rule.effect != "transient" or not self.last_answered:
            return False
        return all(lapse.planned.step.name != finding.step for lapse in self.in_a_row)

    def _explain_lost_route(self, finding: Found) -> Found | None:
        """One route has stopped answering, and the others go on."""
        lapse = self._not_found.get(finding.step)
        if lapse is None or lapse.finding.rule is not finding.rule:
            return None
        answer_started, answered = self._last_on_route[_route_of(lapse.planned)]
        if answer_started > lapse.started:
            return None
        hint = f"This route answered the request {answered}, and then no more. Look in the log."
        found = STOPPED_ANSWERING.at(finding.path, finding.expected, finding.seen)
        return replace(found, step=finding.step, hint=hint)

    def _hint(self) -> str:
        _, first = min(self._unanswered)
        hint = (
            f"The server answered the request {self.last_answered}, and then stopped answering "
            f"at {first}. Look in its log, and restart it."
        )
        if any(lapse.in_parallel for lapse in self.in_a_row):
            hint += " Run with --concurrency 1 to be sure which request it was."
        return hint


def _route_of(planned: Planned) -> _Route:
    return planned.step.api.name, planned.step.model


def _says_not_found(finding: Found) -> bool:
    return finding.rule in (ROUTE_NOT_FOUND, MODEL_REJECTED) or finding.rule.effect == "absent"
