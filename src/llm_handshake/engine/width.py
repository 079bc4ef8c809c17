"""How many requests a server really works on at once, and so how many to send it.

A slot is the server's capacity for one request. The width is how many we keep in flight.

The fastest replies show how much work a reply is, in seconds. To count the slots, take the time
span of one reply. Add up the work of all the replies within that span, and divide by its length.
A server with one slot gives about 1, however long its queue is. Uneven latency can only lower the
result. The width grows when several slots are seen, and shrinks when replies had to queue.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

_FIRST_WIDTH = 4
_NARROWEST = 3  # with fewer in flight, uneven latency could hide a second slot for ever
_GROWTH = 4  # times the slots that were seen
_QUEUED = 2  # a reply had to queue if it took this many times its least time
_LOOK_BACK = 5  # replies
_ANSWERS_TO_RECOVER = 10  # after a throttled reply, for each step back up


class Span(NamedTuple):
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def overlap(self, other: Span) -> float:
        return max(0.0, min(self.end, other.end) - max(self.start, other.start))


class Width:
    def __init__(self, most: int, is_given: bool) -> None:
        """A run starts at a width that the user gave, and queueing alone does not narrow it."""
        self.slots = 1  # that were seen at work together
        self._most = most
        self._narrowest = most if is_given else _NARROWEST
        self._width = most if is_given else _FIRST_WIDTH
        self._allowed = float(most)  # by the server, as its throttled replies show
        self._is_limit_stated = False  # the server has said that it limits parallel requests
        self._shortest = math.inf  # seconds
        self._best_rate = (math.inf, 0)  # seconds for a token, and the tokens of that reply
        self._recent: deque[tuple[Span, int]] = deque(maxlen=64)  # with their output tokens

    @property
    def requests(self) -> int:
        return min(self._most, self._width, int(self._allowed))

    @property
    def is_narrowest(self) -> bool:
        """Whether replies have had to queue, and no second slot is in sight."""
        return self.slots == 1 and self._width == self._narrowest

    def observe(self, span: Span, tokens: int) -> None:
        """For a whole reply of the chat model."""
        if not self._is_limit_stated:
            self._allowed += 1 / _ANSWERS_TO_RECOVER
        if span.seconds <= 0:
            return
        self._recent.append((span, tokens))
        self._shortest = min(self._shortest, span.seconds)
        self._best_rate = min(self._best_rate, (span.seconds / tokens, tokens))
        at_work = self._slots_at_work(span)
        slots = max(1, int(at_work + 0.25))
        if slots > 1:
            self.slots = max(self.slots, slots)
            self._width = min(self._most, max(self._width, slots * _GROWTH))
        was_queued = span.seconds > _QUEUED * self._least_time(tokens)
        if was_queued and self._width >= _GROWTH * max(1.0, at_work):
            self._width = max(self._narrowest, self._width - 1)
            self.slots = max(slots, self.slots - 1)

    def _slots_at_work(self, newest: Span) -> float:
        # The newest reply ran beside some that have not ended, so an earlier one may show more.
        # Shorter ones are left out: during those, the others may have been only waiting.
        latest = [span for span, _ in self._recent][-_LOOK_BACK:]
        return max(self._slots_during(span) for span in latest if span.seconds >= newest.seconds)

    def _least_time(self, tokens: int) -> float:
        # The rate includes latency, so it would overstate a longer reply than its own.
        rate, tokens_at_that_rate = self._best_rate
        return max(self._shortest, rate * min(tokens, tokens_at_that_rate))

    def _slots_during(self, span: Span) -> float:
        work = sum(
            self._least_time(tokens) * span.overlap(other) / other.seconds
            for other, tokens in self._recent
        )
        return work / span.seconds

    def note_throttled(self, others_in_flight: int, is_stated: bool = False) -> None:
        """The limit may be on parallel requests, and the others were within it."""
        if others_in_flight:
            self._allowed = min(self._allowed, others_in_flight)
            self._is_limit_stated |= is_stated
