"""How many requests a server really works on at once, and so how many to send it.

The fastest replies show the least time that any reply needs. Adding that up for all the replies
that ran during one of them gives the slots that were at work. One slot can give only about 1,
however long its queue is, and uneven latency can only lower the figure.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

_FIRST_WIDTH = 4
_NARROWEST = 3  # for queueing; with fewer, uneven latency would hide a second slot for good
_GROWTH = 4  # times the slots that were seen
_QUEUED = 2  # times the least time that a reply needs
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
        self._shortest = math.inf  # seconds
        self._best_rate = (math.inf, 0)  # seconds for a token, and the tokens of that reply
        self._recent: deque[tuple[Span, int]] = deque(maxlen=64)  # with their output tokens

    @property
    def requests(self) -> int:
        return min(self._most, self._width, int(self._allowed))

    def observe(self, span: Span, tokens: int) -> None:
        """For a whole reply of the chat model."""
        self._allowed += 1 / _ANSWERS_TO_RECOVER
        if span.seconds <= 0:
            return
        self._recent.append((span, tokens))
        self._shortest = min(self._shortest, span.seconds)
        self._best_rate = min(self._best_rate, (span.seconds / tokens, tokens))
        # The newest reply ran beside some that have not ended, so an earlier one may show more.
        # A shorter one would not do: the others may have been only waiting during it.
        earlier = [one for one, _ in list(self._recent)[-_LOOK_BACK:]]
        at_work = max(self._slots_during(one) for one in earlier if one.seconds >= span.seconds)
        slots = max(1, int(at_work + 0.25))
        if slots > 1:
            self.slots = max(self.slots, slots)
            self._width = min(self._most, max(self._width, slots * _GROWTH))
        was_queued = span.seconds > _QUEUED * self._least_time(tokens)
        if was_queued and self._width >= _GROWTH * max(1.0, at_work):
            self._width = max(self._narrowest, self._width - 1)
            self.slots = max(slots, self.slots - 1)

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

    def note_throttled(self, others_in_flight: int) -> None:
        """The limit may be on parallel requests, and the others were within it."""
        if others_in_flight:
            self._allowed = min(self._allowed, others_in_flight)
