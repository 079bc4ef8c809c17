"""Each request's deadline, and how many may be in flight without our queue causing a timeout.

Both come from an estimate of the longest that a request can take: its token limit, at the best rate
seen so far. A server with few slots queues the rest, so a deadline also allows for the requests
that are already in flight. width.py estimates the slots.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from ..config import DEFAULT_TIMEOUT, MOST_CONCURRENCY, Config
from ..config.endpoint import is_loopback
from ..http.exchange import Request
from ..probes.step import Step
from ..wire.reply import Reply
from .crowding import Crowding
from .width import Span, Width

FIRST_DEADLINE = 120.0  # seconds, for a request that may have to load its model
LONGEST_DEADLINE = 600.0
_MARGIN = 0.75  # of the deadline
_SLOWDOWN = 4  # a request may be this much slower than the fastest so far
_BYTES_READ_PER_TOKEN = 16  # a server reads this much prompt in the time that it writes one token
_LEAST_BYTES_TO_TIME = 1000  # the time for a shorter prompt is mostly latency


class Work(NamedTuple):
    """What a request asks of the server."""

    model: str | None  # the kind that it runs, if any
    output_tokens: int
    body_bytes: int


class Running(NamedTuple):
    """A request in flight. Both times are seconds from its start."""

    work: Work
    waited: float
    deadline: float


def work_of(step: Step, request: Request) -> Work:
    model = step.model if step.inference else None
    return Work(model, step.api.most_output_tokens(request), len(request.body or b""))


class Pace:
    """Assumes a model that uses its whole limit, and one slot until more are seen."""

    def __init__(self, config: Config) -> None:
        self.width = Width(config.concurrency or MOST_CONCURRENCY, config.concurrency is not None)
        self._crowding = Crowding()
        self._may_send_one = config.concurrency is None and is_loopback(urlsplit(config.base_url))
        self._timeout = config.timeout
        self._slowest = 0.0
        # Old replies drop out, because the first may have loaded the model.
        self._recent: deque[float] = deque(maxlen=8)
        self._seconds_per_byte: deque[float] = deque(maxlen=4)  # of the latest prompts
        self._seconds_per_token: dict[str, float] = {}  # by kind of model
        self._timed_out: set[str | None] = set()  # kinds of model

    @property
    def adaptations(self) -> list[str]:
        if self._timeout is None and self._slowest > DEFAULT_TIMEOUT:
            return [f"Allowed time for slow replies: the slowest took {self._slowest:.0f} s."]
        return []

    @property
    def most_in_flight(self) -> int:
        if self._may_send_one and self.width.is_narrowest and self._crowding.wants_one:
            return 1
        return self.width.requests

    def observe(self, work: Work, reply: Reply, started: float, others_in_flight: int) -> None:
        seconds = reply.exchange.duration or 0.0
        failure = reply.exchange.failure
        if failure:
            if failure.kind == "timeout":
                self._timed_out.add(work.model)
            return
        self._slowest = max(self._slowest, seconds)
        own_seconds = seconds / (1 + others_in_flight)
        self._recent.append(own_seconds)
        if work.model is None or not reply.answered:
            return
        written = min(_tokens_written(reply), work.output_tokens)
        if work.output_tokens == 1 and work.body_bytes >= _LEAST_BYTES_TO_TIME:
            self._seconds_per_byte.append(own_seconds / work.body_bytes)  # it was all reading
        # Latency and queueing make every reply look slower, so the lowest rate is the best.
        rate = seconds / (1 + written)
        best_rate = self._seconds_per_token.get(work.model, rate)
        self._seconds_per_token[work.model] = min(rate, best_rate)
        if work.model == "chat" and written and not reply.exchange.hung_up:
            self.width.observe(Span(started, started + seconds), written)
            if reply.usage:
                self._crowding.observe(seconds, reply.usage, was_alone=not others_in_flight)

    def deadline(self, work: Work, in_flight: Sequence[Work]) -> float:
        if self._timeout is not None:
            return self._timeout
        seconds = DEFAULT_TIMEOUT + _SLOWDOWN * self._longest(work) + self._queue(in_flight)
        if any(map(self._may_load_model, [work, *in_flight])):
            seconds = max(seconds, FIRST_DEADLINE)
        return min(seconds, LONGEST_DEADLINE)

    def allows(self, new: Work, in_flight: Sequence[Running]) -> bool:
        """A new request may slow the others down, and their deadlines are already set."""
        if len(in_flight) >= self.most_in_flight:
            return False
        queue = self._queue([new, *(one.work for one in in_flight)])
        return all(one.waited + queue <= one.deadline * _MARGIN for one in in_flight)

    def _may_load_model(self, work: Work) -> bool:
        if work.model is None or work.model in self._timed_out:
            return False
        return work.model not in self._seconds_per_token

    def _queue(self, works: Sequence[Work]) -> float:
        """The most seconds that the server needs for all of these."""
        return sum(map(self._longest, works)) / self.width.slots

    def _longest(self, work: Work) -> float:
        """The most seconds that the server needs for this request alone."""
        rate = self._seconds_per_token.get(work.model or "", 0.0)
        reading_rate = max([rate / _BYTES_READ_PER_TOKEN, *self._seconds_per_byte])
        seconds = rate * (1 + work.output_tokens) + reading_rate * work.body_bytes
        return max([seconds, *self._recent])


def _tokens_written(reply: Reply) -> int:
    if reply.usage:
        return reply.usage.output_tokens
    return len(reply.delta_times)
