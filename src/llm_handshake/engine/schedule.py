"""One pass over a plan: what is sent when.

Each planned request waits in a list until it is ready: the probes that it needs have finished,
and if it is a template, its script has completed it. Then it starts as soon as there is room.
A request whose reason to be sent has gone is dropped instead.

Only sending happens on other threads. Everything else runs on the caller's, one reply at a time.
"""

from __future__ import annotations

import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import monotonic
from typing import NamedTuple

from ..http.client import Client
from ..http.exchange import Exchange, Request
from ..probes.step import Step
from ..rules.http.connection import TOO_LARGE
from ..rules.run import COST_LIMIT
from .calibration import Attempts, Calibration
from .judge import Judged, judge_exchange
from .ledger import Ledger
from .memory import Memory
from .outcomes import Outcomes
from .pace import Pace
from .plan import Plan, Planned
from .stopping import Stop


class _Flight(NamedTuple):
    planned: Planned
    attempts: Attempts
    others_in_flight: int  # when it started
    started: float


class Pass(Outcomes):
    """A subclass may override three hooks: `has_room`, `send` and `read`."""

    def __init__(
        self, plan: Plan, client: Client, ledger: Ledger, calibration: Calibration | None = None
    ) -> None:
        super().__init__(plan)
        self.memory = Memory(plan.config.max_response_bytes)
        self._client = client
        self._ledger = ledger
        self._calibration = calibration or Calibration(plan.config)
        self._waiting = list(plan.planned)
        self._flights: dict[str, _Flight] = {}  # by step
        self._arrivals: SimpleQueue[tuple[Planned, Exchange | BaseException]] = SimpleQueue()
        self._pace = Pace(plan.config.timeout)

    @property
    def in_flight(self) -> list[Planned]:
        return [flight.planned for flight in self._flights.values()]

    def run(self) -> None:
        while self._waiting or self._flights:
            while self._advance():
                pass
            if self._flights:
                with suppress(Empty):  # on Windows, only a wait with a timeout sees Ctrl-C
                    self._receive(*self._arrivals.get(timeout=0.1))
            elif self._waiting:
                raise RuntimeError("probes wait for each other")

    def has_room(self, planned: Planned) -> bool:
        """Whether a request that is ready may start beside those in flight."""
        if not self._flights:
            return True
        together = [planned, *self.in_flight]
        if len(together) > self.plan.config.concurrency:
            return False
        if any(self._goes_alone(one.step) for one in together):
            return False
        waited = monotonic() - min(flight.started for flight in self._flights.values())
        return self._pace.allows(together, waited)

    def send(self, planned: Planned, request: Request) -> Exchange:
        """Called on the request's own thread."""
        return self._client.send(request)

    def read(self, planned: Planned, exchange: Exchange) -> Judged:
        step = planned.step
        model = self.plan.config.models.get(step.model or "chat", "")
        return judge_exchange(exchange, step.api, step.expect, model, step.name)

    def _goes_alone(self, step: Step) -> bool:
        """The first request of all does, and so does the first that runs a model."""
        first_inference = step.inference and not self.stops.models_tried
        return step.alone or first_inference or not self.judged

    def _advance(self) -> bool:
        """Starts or drops the first waiting request that is ready. False if there is none."""
        for planned in self._waiting:
            reason = self.reason_to_drop(planned)
            if reason is not None:
                self._waiting.remove(planned)
                self.drop(planned.step.name, reason)
                return True
            if self._is_ready(planned):
                if not self.has_room(planned):
                    return False
                self._waiting.remove(planned)
                self._start(planned)
                return True
            if planned.step.alone:
                return False
        return False

    def _is_ready(self, planned: Planned) -> bool:
        step = planned.step
        if step.completed_from and step.name not in self.scripts.completed:
            return False
        if step.alone and planned is not self._waiting[0]:
            return False
        if self._awaits_a_first_reply(step):
            return False
        return all(self.finished(probe) for probe in self.needed_by(planned.probe))

    def _awaits_a_first_reply(self, step: Step) -> bool:
        """The first reply of a model shows whether to go on, and that of an API shows how."""
        others = [one.step for one in self.in_flight]
        is_untried = step.inference and step.model not in self.stops.models_tried
        if is_untried and any(other.inference and other.model == step.model for other in others):
            return True
        if self._calibration.is_pending(step):
            return any(other.api is step.api and other.sampling for other in others)
        return False

    def _start(self, planned: Planned) -> None:
        step = planned.step
        if step.completed_from:
            step = self.scripts.completed[step.name]
        attempts = self._calibration.attempts(step)
        if not self._launch(planned, attempts, next(attempts), conditional=False):
            raise RuntimeError("a fixed request is outside its own plan")

    def _launch(
        self, planned: Planned, attempts: Attempts, request: Request, conditional: bool
    ) -> bool:
        """Sends the request, unless the plan's ceiling leaves no room for it."""
        if not self._ledger.admit(planned.step, request, conditional):
            return False
        flight = _Flight(planned, attempts, len(self._flights), monotonic())
        self._flights[planned.step.name] = flight
        # A daemon thread, so that Ctrl-C does not wait for a reply.
        threading.Thread(target=self._deliver, args=(planned, request), daemon=True).start()
        return True

    def _deliver(self, planned: Planned, request: Request) -> None:
        try:
            self._arrivals.put((planned, self.send(planned, request)))
        except BaseException as error:
            self._arrivals.put((planned, error))

    def _receive(self, planned: Planned, arrived: Exchange | BaseException) -> None:
        if isinstance(arrived, BaseException):
            raise arrived
        flight = self._flights.pop(planned.step.name)
        judged = self._judge(flight, arrived)
        try:
            request = flight.attempts.send(judged)
        except StopIteration as end:
            judged = end.value
        else:
            if self._try_again(flight, request):
                return
        self._ledger.show_progress(planned, judged)
        self.record(planned, judged)

    def _try_again(self, flight: _Flight, request: Request) -> bool:
        if self.stops.of_run:
            return False
        return self._launch(flight.planned, flight.attempts, request, conditional=True)

    def _judge(self, flight: _Flight, exchange: Exchange) -> Judged:
        """Judges a reply, and counts it against the limits on memory and cost."""
        planned = flight.planned
        self.memory.hold(exchange)
        if self.memory.full:
            self.stops.stop_run(Stop(planned.probe.name, TOO_LARGE.at()))
        reply, findings, _ = self.read(planned, exchange)
        self._pace.observe(planned, reply, flight.others_in_flight)
        self._ledger.count_reply(planned, reply)
        spent = self._ledger.overspent
        if spent and not self.stops.of_run:
            expected = f"at most {self.plan.config.max_cost:g}"
            findings.append(COST_LIMIT.at("usage", expected, f"{spent:.6f}"))
        in_parallel = bool(flight.others_in_flight or self._flights)
        return Judged(reply, findings, in_parallel)
