"""How many requests may be in flight without our own queue causing a timeout."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from ..wire.reply import Reply
from .plan import Planned

_MARGIN = 0.75  # of the deadline
_BYTES_READ_PER_TOKEN = 32  # of a prompt, in the time that a server takes to write a token


class Pace:
    """Assumes the worst: a server that does one request's work at a time, and a model that uses its whole limit."""

    def __init__(self, timeout: float) -> None:
        self._budget = timeout * _MARGIN
        self._recent: deque[float] = deque(
            maxlen=8
        )  # old ones drop out, as the first may have loaded the model
        self._seconds_per_token: dict[str | None, float] = {}  # by kind of model

    def observe(self, planned: Planned, reply: Reply, company: int) -> None:
        """`company` is how many of our requests were already in flight when this one started."""
        seconds = reply.exchange.duration or 0.0
        self._recent.append(seconds / (1 + company))
        if planned.step.inference and reply.answered:
            written = reply.usage.output_tokens if reply.usage else len(reply.delta_times)
            # Every reply overstates the time a token takes, by latency and queueing, so the least is nearest.
            rate = seconds / (1 + min(written, planned.output_tokens))
            kind = planned.step.model
            self._seconds_per_token[kind] = min(rate, self._seconds_per_token.get(kind, rate))

    def allows(self, together: Iterable[Planned], waited: float) -> bool:
        """`waited` is the age of the oldest. Where requests share a processor, each new one slows that one down."""
        return waited + sum(map(self._longest, together)) <= self._budget

    def _longest(self, planned: Planned) -> float:
        rate = (
            self._seconds_per_token.get(planned.step.model, 0.0) if planned.step.inference else 0.0
        )
        reading = len(planned.request.body or b"") / _BYTES_READ_PER_TOKEN
        return max(rate * (1 + planned.output_tokens + reading), *self._recent, 0.0)
