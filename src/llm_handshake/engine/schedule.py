"""One pass over a plan: what is sent when.

Each planned request waits in a list until it is ready: the probes that it needs have finished,
and if it is a template, its script has completed it. Then it starts as soon as there is room.
A request whose reason to be sent has gone is dropped instead.

A step that has started is a job. A job may need more requests: another form, or the same one
after a wait. Those go before any new step.

Only sending happens on other threads. Everything else runs on the caller's, one reply at a time.
"""

from __future__ import annotations

import threading
from collections import deque
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from time import monotonic
from typing import NamedTuple

from ..findings.settling import blocked
from ..http.client import Client
from ..http.exchange import Exchange, Request
from ..probes.step import Step
from ..rules.errors.complaints import was_accepted
from ..rules.errors.status import asks_to_wait
from ..rules.errors.throttling import limits_parallel_requests
from ..rules.http.connection import TOO_LARGE
from ..rules.run import COST_LIMIT
from ..wire.reply import Reply
from .judge import Judged, judge_exchange
from .learned import Learned
from .ledger import Ledger
from .memory import Memory
from .outcomes import Outcomes, Skip
from .pace import Running, Work, work_of
from .plan import Plan, Planned
from .stopping import Stop
from .throttle import Ticket
from .trial import Attempts

_POLL_SECONDS = 0.02  # on Windows, only a wait with a timeout sees Ctrl-C
_MOST_RESENDS = 2


@dataclass
class _Job:
    planned: Planned
    attempts: Attempts
    request: Request  # the one in flight, or the next
    has_started: bool = False  # so any further request is a conditional one
    throttled: Judged | None = None  # the reply that counts if the request is not sent again
    resends: int = 0  # of this request
    waited_out: tuple[Reply, ...] = ()  # see Judged


class _Flight(NamedTuple):
    job: _Job
    work: Work
    others_in_flight: int  # when it started
    started: float
    timeout: float
    ticket: Ticket


class Pass(Outcomes):
    """A subclass may override three hooks: `has_room`, `send` and `read`."""

    def __init__(
        self, plan: Plan, client: Client, ledger: Ledger, learned: Learned | None = None
    ) -> None:
        super().__init__(plan)
        learned = learned or Learned(plan)
        self.memory = Memory(plan.config.max_response_bytes)
        self._client = client
        self._ledger = ledger
        self._calibration = learned.calibration
        self._explaining = learned.explaining
        self._pace = learned.pace
        self._throttle = learned.throttle
        self._waiting = list(self.in_order)
        self._queued: deque[_Job] = deque()  # each has a request that is ready to go
        self._flights: dict[str, _Flight] = {}  # by step
        self._arrivals: SimpleQueue[tuple[_Flight, Exchange | BaseException]] = SimpleQueue()

    @property
    def in_flight(self) -> list[Planned]:
        return [flight.job.planned for flight in self._flights.values()]

    def run(self) -> None:
        while self._waiting or self._queued or self._flights:
            while self._advance():
                pass
            if self._queued or self._flights:
                self._wait()
            elif self._waiting:
                raise RuntimeError("probes wait for each other")

    def has_room(self, planned: Planned, request: Request) -> bool:
        """Whether a request that is ready may start beside those in flight."""
        if not self._flights:
            return True
        if any(self._goes_alone(one.step) for one in (planned, *self.in_flight)):
            return False
        now = monotonic()
        flights = self._flights.values()
        running = [Running(one.work, now - one.started, one.timeout) for one in flights]
        return self._pace.allows(work_of(planned.step, request), running)

    def send(self, planned: Planned, request: Request, timeout: float) -> Exchange:
        """Called on the request's own thread."""
        return self._client.send(request, timeout)

    def read(self, planned: Planned, exchange: Exchange) -> Judged:
        step = planned.step
        model = self.plan.config.models.get(step.model or "chat", "")
        return judge_exchange(exchange, step.api, step.expect, model, step.name)

    # Choosing what goes next.

    def _advance(self) -> bool:
        """Sends, starts or drops the first thing that is ready. False if there is none."""
        if self._queued:
            return self._advance_job(self._queued[0])
        for planned in self._waiting:
            reason = self.reason_to_drop(planned)
            if reason is not None:
                self._waiting.remove(planned)
                self.drop(planned.step.name, reason)
                return True
            if self._is_ready(planned):
                if not self.has_room(planned, planned.request):
                    return False
                self._waiting.remove(planned)
                self._start(planned)
                return True
            if planned.step.alone:
                return False
        return False

    def _goes_alone(self, step: Step) -> bool:
        """The run's first request goes alone, and so does the first one that runs a model."""
        first_inference = step.inference and not self.stops.models_tried
        return step.alone or first_inference or not self.judged

    def _is_ready(self, planned: Planned) -> bool:
        step = planned.step
        if step.completed_from and step.name not in self.scripts.completed:
            return False
        if step.alone and planned is not self._waiting[0]:
            return False
        if self._awaits_a_first_reply(step) or self.stops.holds_back(step):
            return False
        return all(self.finished(probe) for probe in self.needed_by(planned.probe))

    def _awaits_a_first_reply(self, step: Step) -> bool:
        """A model's first reply shows whether it works. An API's shows which form it accepts."""
        others = [one.step for one in self.in_flight if one.step.inference]
        is_untried = step.inference and step.model not in self.stops.models_tried
        if is_untried and any(other.model == step.model for other in others):
            return True
        return self._calibration.is_pending(step) and any(one.api is step.api for one in others)

    def _start(self, planned: Planned) -> None:
        step = planned.step
        if step.completed_from:
            step = self.scripts.completed[step.name]
        attempts = self._explaining.after(step, self._calibration.attempts(step))
        self._queued.append(_Job(planned, attempts, next(attempts)))

    def _advance_job(self, job: _Job) -> bool:
        if self.stops.of_run:
            self._queued.popleft()
            self._give_up(job)
            return True
        if self._throttle.seconds_to_wait() or not self.has_room(job.planned, job.request):
            return False
        self._queued.popleft()
        step = job.planned.step
        is_conditional = job.has_started or bool(step.only_if)
        if self._ledger.admit(job.planned, job.request, is_conditional):
            self._launch(job)
        elif step.only_if and not job.has_started:
            self.drop(step.name, Skip("the plan's ceiling has no room left for it"))
        else:
            self._resume(job, job.throttled)
        return True

    def _give_up(self, job: _Job) -> None:
        if job.has_started:
            self._resume(job, job.throttled)
        else:
            self._waiting.insert(0, job.planned)  # to be dropped like the others

    # Sending and receiving.

    def _launch(self, job: _Job) -> None:
        job.has_started = True
        work = work_of(job.planned.step, job.request)
        timeout = self._pace.deadline(work, [one.work for one in self._flights.values()])
        ticket = self._throttle.note_start()
        flight = _Flight(job, work, len(self._flights), monotonic(), timeout, ticket)
        self._flights[job.planned.step.name] = flight
        # A daemon thread, so that Ctrl-C does not wait for a reply.
        threading.Thread(target=self._deliver, args=(flight,), daemon=True).start()

    def _deliver(self, flight: _Flight) -> None:
        try:
            exchange = self.send(flight.job.planned, flight.job.request, flight.timeout)
            self._arrivals.put((flight, exchange))
        except BaseException as error:
            self._arrivals.put((flight, error))

    def _wait(self) -> None:
        try:
            flight, arrived = self._arrivals.get(timeout=_POLL_SECONDS)
        except Empty:
            self._show_waiting()
            return
        if isinstance(arrived, BaseException):
            raise arrived
        self._receive(flight, arrived)

    def _show_waiting(self) -> None:
        if self._flights:
            oldest = next(iter(self._flights.values()))
            words = f"waiting for the reply, {monotonic() - oldest.started:.0f} s so far"
            self._ledger.show_waiting(oldest.job.planned, words)
        else:
            words = f"waiting {self._throttle.seconds_to_wait():.0f} s for the rate limit"
            self._ledger.show_waiting(self._queued[0].planned, words)

    def _receive(self, flight: _Flight, exchange: Exchange) -> None:
        job = flight.job
        del self._flights[job.planned.step.name]
        judged = self._judge(flight, exchange)
        if self.plan.adapts and asks_to_wait(judged.reply):
            self._slow_down(flight, judged)
            return
        self.stops.observe(job.planned, judged, flight.started)
        if self.plan.adapts and flight.work.model and was_accepted(judged.reply):
            most = job.planned.most_usage(job.request)
            tokens = most.input_tokens + most.output_tokens
            self._throttle.note_answer(judged.reply, flight.ticket, len(self._flights), tokens)
        self._resume(job, judged)

    def _slow_down(self, flight: _Flight, judged: Judged) -> None:
        job = flight.job
        if self._throttle.started_after_pause(flight.ticket):  # one burst is one lapse
            self.stops.observe(job.planned, judged, flight.started)
        self._throttle.note_throttled(judged.reply, flight.ticket, judged.in_parallel)
        is_about_width = limits_parallel_requests(judged.reply)
        self._pace.width.note_throttled(flight.others_in_flight, is_about_width)
        finding = blocked(judged.findings)
        if self._throttle.is_exhausted and finding:
            self.stops.stop_run(Stop(job.planned.probe.name, finding))
        # If a resend was the first request after a full wait, another wait will not help it.
        waited_in_full = job.resends > 0 and flight.ticket.after_full_wait
        if waited_in_full or job.resends == _MOST_RESENDS or self._throttle.is_exhausted:
            self._resume(job, judged)
            return
        job.throttled = judged
        job.resends += 1
        job.waited_out += (judged.reply,)
        self._queue_first(job)

    def _queue_first(self, job: _Job) -> None:
        """Puts the job at the front, but behind any that were throttled more often."""
        ahead = sum(other.resends > job.resends for other in self._queued)
        self._queued.insert(ahead, job)

    def _resume(self, job: _Job, judged: Judged | None) -> None:
        """Gives a job its reply, or None for a request that was not sent."""
        job.throttled, job.resends = None, 0
        try:
            job.request = job.attempts.send(judged)
        except StopIteration as end:
            self._ledger.show_progress(job.planned, end.value)
            self.record(job.planned, end.value._replace(waited_out=job.waited_out))
        else:
            self._queue_first(job)

    def _judge(self, flight: _Flight, exchange: Exchange) -> Judged:
        """Judges a reply, and counts it against the limits on memory and cost."""
        planned = flight.job.planned
        self.memory.hold(exchange)
        if self.memory.full:
            self.stops.stop_run(Stop(planned.probe.name, TOO_LARGE.at()))
        judged = self.read(planned, exchange)
        self._pace.observe(flight.work, judged.reply, flight.started, flight.others_in_flight)
        self._ledger.count_reply(planned, flight.job.request, judged.reply)
        spent = self._ledger.overspent
        if spent and not self.stops.of_run:
            expected = f"at most {self.plan.config.max_cost:g}"
            finding = COST_LIMIT.at("usage", expected, f"{spent:.6f}")
            judged.findings.append(finding)
            self.stops.stop_run(Stop(planned.probe.name, finding))
        return judged._replace(in_parallel=bool(flight.others_in_flight or self._flights))
