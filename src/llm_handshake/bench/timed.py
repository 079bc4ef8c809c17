"""The scheduler of `check`, kept from disturbing the timings that it takes."""

from __future__ import annotations

import time
from dataclasses import replace

from ..engine.judge import Judged
from ..engine.ledger import Ledger
from ..engine.plan import Plan, Planned
from ..engine.schedule import Pass
from ..http.client import Client
from ..http.exchange import Exchange, Request
from ..http.footprint import footprint, raw_size
from ..wire.reply import Reply
from .plan import FIRST, MEASURED

_CLOSING_EVENTS = 8  # enough to hold a stream's usage, or the error that ended it


class TimedPass(Pass):
    """A pass that judges its streams after the run.

    Judging a stream holds the interpreter's lock, and would make other streams' events seem late.
    So on arrival only its closing events are read, for the limits. `verdict` judges all of it.
    Whatever can stop a run (a failure, a refusal, an error event) is still judged at once.
    """

    def __init__(self, plan: Plan, client: Client, ledger: Ledger) -> None:
        super().__init__(plan, client, ledger)
        self.started: dict[str, float] = {}  # by step, on the performance counter
        self.narrowed = False  # whether pacing held a measured request back
        self._unjudged: dict[str, Exchange] = {}

    def verdict(self, planned: Planned) -> Judged:
        """The whole reply and all its findings. For use once the run is over."""
        arrived = self.judged[planned.step.name]
        if planned.step.name not in self._unjudged:
            return arrived
        whole = super().read(planned, self._unjudged[planned.step.name])
        return Judged(whole.reply, whole.findings + arrived.findings, arrived.in_parallel)

    def read(self, planned: Planned, exchange: Exchange) -> Judged:
        events = exchange.events
        if planned.probe.name == FIRST or not events:
            return super().read(planned, exchange)
        closing = Reply(replace(exchange, events=events[-_CLOSING_EVENTS:]), planned.step.api)
        if not closing.answered:
            return super().read(planned, exchange)
        # Pacing counts these when usage is missing.
        closing.delta_times = [event.at for event in events]
        self._unjudged[planned.step.name] = exchange
        left_unparsed = footprint(exchange) - raw_size(exchange) - footprint(closing.exchange)
        self.memory.release(left_unparsed)
        return Judged(closing, [])

    def has_room(self, planned: Planned, request: Request) -> bool:
        if planned.probe.name != MEASURED:
            return super().has_room(planned, request)
        if any(other.probe.name != MEASURED for other in self.in_flight):
            return False  # the warm-up ends first
        room = super().has_room(planned, request)
        if not room and len(self.in_flight) < (self.plan.config.concurrency or 0):
            self.narrowed = True
        return room

    def send(self, planned: Planned, request: Request, timeout: float) -> Exchange:
        self.started[planned.step.name] = time.perf_counter()
        exchange = super().send(planned, request, timeout)
        exchange.stream_bytes = b""  # timing needs only the events, and a run holds many streams
        return exchange
