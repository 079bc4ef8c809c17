"""How many requests may be in flight without our own queue causing a timeout."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from ..wire.reply import Reply
from .plan import Planned

_MARGIN = 0.75  # of the deadline
_BYTES_READ_PER_TOKEN = 32  # of a prompt, in the time that a server takes to write a token


class Pace:
    """Assumes a server that does one request at a time, and a model that uses its whole limit."""

    def __init__(self, timeout: float) -> None:
        self._budget = timeout * _MARGIN
        # Old replies drop out, because the first may have loaded the model.
        self._recent: deque[float] = deque(maxlen=8)
        self._seconds_per_token: dict[str | None, float] = {}  # by kind of model

    def observe(self, planned: Planned, reply: Reply, others_in_flight: int) -> None:
        seconds = reply.exchange.duration or 0.0
        self._recent.append(seconds / (1 + others_in_flight))
        if planned.step.inference and reply.answered:
            written = reply.usage.output_tokens if reply.usage else len(reply.delta_times)
            # Latency and queueing make every reply look slower, so the lowest rate is the best.
            rate = seconds / (1 + min(written, planned.output_tokens))
            kind = planned.step.model
            self._seconds_per_token[kind] = min(rate, self._seconds_per_token.get(kind, rate))

    def allows(self, together: Iterable[Planned], waited: float) -> bool:
        """`waited` is the age of the oldest request, which each new one may slow down."""
        return waited + sum(map(self._longest, together)) <= self._budget

    def _longest(self, planned: Planned) -> float:
        rate = 0.0
        if planned.step.inference:
            rate = self._seconds_per_token.get(planned.step.model, 0.0)
        reading = len(planned.request.body or b"") / _BYTES_READ_PER_TOKEN
        return max(rate * (1 + planned.output_tokens + reading), *self._recent, 0.0)
