"""How many requests a server really works on at once, and so how many to send it.

A reply was queued if it took much longer than an earlier one with about as many tokens. Replies
that were not queued, and yet overlap in time, can only come from a server with several slots.
"""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

_FIRST_WIDTH = 4
_NARROWEST = 2  # for queueing: one request is then always ready when the slot is free
_GROWTH = 4  # times the slots that were seen
_QUEUED = 1.3  # times the usual duration
_NOISE = 0.03  # seconds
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
        self._fastest: dict[int, float] = {}  # seconds, by output tokens
        self._unqueued: deque[Span] = deque(maxlen=64)

    @property
    def requests(self) -> int:
        return min(self._most, self._width, int(self._allowed))

    def observe(self, span: Span, tokens: int) -> None:
        """For a whole reply of the chat model."""
        self._allowed += 1 / _ANSWERS_TO_RECOVER
        similar = [seconds for count, seconds in self._fastest.items() if count * _QUEUED >= tokens]
        self._fastest[tokens] = min(span.seconds, self._fastest.get(tokens, span.seconds))
        if not similar or span.seconds <= 0:
            return
        if span.seconds <= min(similar) * _QUEUED + _NOISE:
            self._widen(span)
        elif span.seconds > 2 * min(similar) + _NOISE:
            self._width = max(self._narrowest, self._width - 1)
            self.slots = max(1, self.slots - 1)

    def _widen(self, span: Span) -> None:
        self._unqueued.append(span)
        together = int(sum(map(span.overlap, self._unqueued)) / span.seconds + 0.25)
        if together > 1:
            self.slots = max(self.slots, together)
            self._width = min(self._most, max(self._width, together * _GROWTH))

    def note_throttled(self, others_in_flight: int) -> None:
        """The limit may be on parallel requests, and the others were within it."""
        if others_in_flight:
            self._allowed = min(self._allowed, others_in_flight)
