"""One pass over a plan: what is sent when, what is skipped, and when to stop."""

from __future__ import annotations

import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import monotonic
from typing import NamedTuple

from ..http.client import Client
from ..http.exchange import Exchange, Request
from ..probes.probe import Probe
from ..report.model import Finding
from ..rules import RULES, blocked, checks_for, judge
from ..rules.connection import TOO_LARGE
from ..rules.run import COST_LIMIT
from ..rules.status import KEY_REJECTED
from ..wire.reply import Reply
from .ledger import Ledger
from .memory import Memory
from .outcomes import Judged, Outcomes, Stop
from .pace import Pace
from .plan import Plan, Planned


class _Flight(NamedTuple):
    planned: Planned
    company: int  # how many were in flight when it started
    since: float


class Pass(Outcomes):
    """Requests run on threads of their own; everything else happens on the caller's.

    A subclass may override three hooks: `has_room`, `send` and `read`.
    """

    def __init__(self, plan: Plan, client: Client, ledger: Ledger) -> None:
        super().__init__(plan)
        self.memory = Memory(plan.config.max_response_bytes)
        self._client, self._ledger = client, ledger
        self._waiting = list(plan.planned)
        self._flying: dict[str, _Flight] = {}  # by step
        self._arrivals: SimpleQueue[tuple[Planned, Exchange | BaseException]] = SimpleQueue()
        self._pace = Pace(plan.config.timeout)
        self._tried: set[str | None] = set()  # kinds of model that have had their first request

    @property
    def in_flight(self) -> list[Planned]:
        return [flight.planned for flight in self._flying.values()]

    def run(self) -> None:
        while self._waiting or self._flying:
            while self._advance():
                pass
            if self._flying:
                for planned in self.in_flight:
                    checks_for(planned.step.api)  # loads them while there is nothing else to do
                with suppress(Empty):  # on Windows, only a wait with a timeout sees Ctrl-C
                    self._receive(*self._arrivals.get(timeout=0.1))
            elif self._waiting:
                raise RuntimeError("probes wait for each other")

    def has_room(self, planned: Planned) -> bool:
        """Whether a request that is ready may start beside those in flight."""
        together = [planned, *self.in_flight]
        if len(together) == 1:
            return True
        # The first request of all, and the first that runs a model, go alone.
        if not self.judged or any(
            one.step.alone or one.step.inference and not self._tried for one in together
        ):
            return False
        waited = monotonic() - min(flight.since for flight in self._flying.values())
        return len(together) <= self.plan.config.concurrency and self._pace.allows(together, waited)

    def send(self, planned: Planned, request: Request) -> Exchange:
        """Called on the request's own thread."""
        return self._client.send(request)

    def read(self, planned: Planned, exchange: Exchange) -> Judged:
        """Parses and judges what has arrived."""
        step = planned.step
        model = self.plan.config.models.get(step.model or "chat", "")
        reply = Reply(exchange, step.api, model, step.expect)
        return Judged(reply, judge(reply))

    def _advance(self) -> bool:
        """Starts or drops the first waiting request that is ready, and says whether there was one."""
        for planned in self._waiting:
            if reason := self._reason_to_drop(planned):
                self.dropped[planned.step.name] = reason
            elif self._has_its_inputs(planned):
                if not self.has_room(planned):
                    return False
                self._start(planned)
            elif planned.step.alone:
                return False
            else:
                continue
            self._waiting.remove(planned)
            return True
        return False

    def _needed(self, planned: Planned) -> list[Probe]:
        return [
            self.probes[name]
            for name in (*planned.probe.needs, *planned.probe.unless)
            if name in self.probes
        ]

    def _reason_to_drop(self, planned: Planned) -> str:
        if (
            stop := self.stop
            or planned.step.inference
            and self.stopped_models.get(planned.step.model)
        ):
            return stop.reason
        for needed in filter(self.finished, self._needed(planned)):
            if (reason := self.skip_reason(needed)) and needed.name in planned.probe.needs:
                return reason
            if finding := blocked(self.findings(needed)):
                absent = RULES[finding.code].effect == "absent"
                return (
                    finding.message if absent else f"needs {needed.name}, which had {finding.code}"
                )
        return ""

    def _has_its_inputs(self, planned: Planned) -> bool:
        step = planned.step
        if not all(map(self.settled, step.sources)):
            return False
        if step.inference and step.model not in self._tried and self._flying_to(step.model):
            return False  # the first request to a model shows whether to send it any more
        if step.alone and planned is not self._waiting[0]:
            return False
        return all(map(self.finished, self._needed(planned)))

    def _flying_to(self, kind: str | None) -> bool:
        return any(other.step.inference and other.step.model == kind for other in self.in_flight)

    def _start(self, planned: Planned) -> None:
        step, request = planned.step, planned.request
        sources = (self.of(name).reply for name in step.sources)
        filled = (
            next(filter(None, (step.fill(request, reply) for reply in sources)), None)
            if step.fill
            else request
        )
        if filled is None:
            self.dropped[step.name] = ""
            return
        self._flying[step.name] = _Flight(planned, len(self._flying), monotonic())
        self._ledger.sent(planned)
        # A daemon thread, so that Ctrl-C does not wait for a reply.
        threading.Thread(target=self._deliver, args=(planned, filled), daemon=True).start()

    def _deliver(self, planned: Planned, request: Request) -> None:
        try:
            self._arrivals.put((planned, self.send(planned, request)))
        except BaseException as error:
            self._arrivals.put((planned, error))

    def _receive(self, planned: Planned, outcome: Exchange | BaseException) -> None:
        if isinstance(outcome, BaseException):
            raise outcome
        step = planned.step
        company = self._flying.pop(step.name).company
        self.memory.hold(outcome)
        if self.memory.full and not self.stop:
            self.stop = Stop(planned.probe.name, TOO_LARGE.at())
        reply, findings, _ = self.read(planned, outcome)
        self._pace.observe(planned, reply, company)
        self._ledger.received(planned, reply, findings)
        if (spent := self._ledger.overspent) and not self.stop:
            findings.append(
                COST_LIMIT.at("usage", f"at most {self.plan.config.max_cost:g}", f"{spent:.6f}")
            )
        self.judged[step.name] = Judged(reply, findings, max(company, len(self._flying)))
        for finding in findings:
            self._consider_stopping(planned, finding, reply.status)
        if step.inference:
            self._tried.add(step.model)

    def _consider_stopping(self, planned: Planned, finding: Finding, status: int | None) -> None:
        step, effect, stop = (
            planned.step,
            RULES[finding.code].effect,
            Stop(planned.probe.name, finding),
        )
        first = step.inference and step.model not in self._tried
        key_is_wrong = (
            finding.code == KEY_REJECTED.code and step.api == "models"
        )  # no model can be the cause here
        unserved = (
            effect == "blocks" and status == 501
        )  # a refusal elsewhere, and here a 5xx like any other
        if effect == "stops" or key_is_wrong:
            self.stop = self.stop or stop
        elif first and (
            effect == "stops_if_first" or step.plain and (effect == "stops_if_plain" or unserved)
        ):
            self.stopped_models[step.model] = stop
            # With no model answering, the key or the URL is as likely the cause as the model.
            if not self._tried and finding.cause != "model":
                self.stop = self.stop or stop
