"""When the next request may start, on a server that limits its rate.

A throttled reply pauses the whole run, for as long as it asks. After the pause, requests are
spaced out at the rate that the server was seen to accept. The spacing shrinks again with each
answer: quickly after the first pause, which may have been chance, and slowly after later ones.
A limit on parallel requests needs no spacing; width.py keeps to it.
"""

from __future__ import annotations

from time import monotonic as clock
from typing import NamedTuple

from ..common.words import counted
from ..rules.errors.throttling import is_starting, limits_parallel_requests, limits_tokens
from ..wire.reply import Reply
from .waits import ALLOWANCES, allowance, wait_asked

MOST_WAITING = 300.0  # seconds, in all the pauses that throttled replies cause
_MINUTE = 60.0  # the period of most limits
_FIRST_GUESS = 5.0  # seconds, when the server does not say how long to wait
_SECOND_GUESS = 20.0  # for a server that is busy
_START_GUESS = 10.0  # for a server that is loading its model; the second guess is a minute
_PARALLEL_GUESS = 1.0
_FIRST_SPACING = 1.0  # at most
_MOST_SPACING = 30.0
_SPACING_GROWTH = 1.5  # at most, when nothing shows the period of the limit
_MARGIN = 1.1
# What each answer multiplies the spacing by.
_QUICK_RECOVERY = 0.8
_SLOW_RECOVERY = 0.99


class Ticket(NamedTuple):
    """When a request started."""

    time: float
    pauses: int  # before it
    after_full_wait: bool  # it was the first after a pause that was surely long enough


class Throttle:
    def __init__(self) -> None:
        self.is_exhausted = False  # the server wants a longer wait than the run has left
        self._pauses = 0
        self._waited = 0.0
        self._paused_until = 0.0
        self._wait_was_full = False
        self._answers = 0
        self._answers_before_pause: int | None = None
        self._limits_met = 0  # the pauses that had answers between them
        self._spacing = 0.0
        self._most_spacing = 0.0  # that the last pause is evidence for
        self._last_start = float("-inf")
        self._starts: list[float] = []  # of the requests that were let in since the last pause
        self._left: dict[str, int] = {}  # by unit, as the last rate-limit headers said
        self._slowed_by_headers = False

    @property
    def adaptations(self) -> list[str]:
        if self._waited:
            pauses = counted(self._pauses, "time")
            return [f"Slowed down, and waited {pauses}: the server was rate-limited or busy."]
        if self._slowed_by_headers:
            return ["Slowed down: the server's headers said that its rate limit was near."]
        return []

    def seconds_to_wait(self) -> float:
        next_start = max(self._paused_until, self._last_start + self._spacing)
        return max(0.0, next_start - clock())

    def note_start(self) -> Ticket:
        self._last_start = clock()
        self._starts.append(self._last_start)
        ticket = Ticket(self._last_start, self._pauses, self._wait_was_full)
        self._wait_was_full = False
        return ticket

    def started_after_pause(self, ticket: Ticket) -> bool:
        """False for a request that was already on its way when the last pause began."""
        return ticket.pauses == self._pauses

    def note_throttled(self, reply: Reply, ticket: Ticket, in_parallel: bool = False) -> None:
        if ticket.time in self._starts:
            self._starts.remove(ticket.time)
        wait = wait_asked(reply)
        if self.started_after_pause(ticket) and in_parallel and limits_parallel_requests(reply):
            wait = self._begin_short_pause(wait)
        elif self.started_after_pause(ticket):
            wait = self._begin_pause(wait, reply)
        added = clock() + (wait or 0) - max(clock(), self._paused_until)
        if self._waited + added > MOST_WAITING:
            self.is_exhausted = True
            return
        self._waited += max(0.0, added)
        self._paused_until = max(self._paused_until, clock() + (wait or 0))
        self._space_out()

    def _begin_short_pause(self, asked: float | None) -> float:
        """For a limit on parallel requests, which says nothing about the rate."""
        self._pauses += 1
        self._most_spacing = self._spacing
        return _PARALLEL_GUESS if asked is None else asked

    def _begin_pause(self, asked: float | None, reply: Reply) -> float:
        """The seconds to wait: what the server asked for, or else a guess."""
        self._pauses += 1
        is_repeat = self._answers == self._answers_before_pause  # no answer since the last pause
        self._answers_before_pause = self._answers
        if not is_repeat:
            self._limits_met += 1
        self._wait_was_full = True
        self._most_spacing = _FIRST_SPACING if self._limits_met == 1 else _MOST_SPACING
        if asked is not None and limits_tokens(reply) and self._answers:
            # The stated wait may free only the tokens of one small request.
            self._wait_was_full = is_repeat
            return max(asked, self._seconds_of_spending()) if is_repeat else asked
        if asked is not None:
            return asked
        is_rate_limit = reply.status == 429
        if is_rate_limit and not self._answers:
            return _FIRST_GUESS  # our own requests are not the cause, so a minute will not help
        if is_repeat:
            return _MINUTE if is_rate_limit or is_starting(reply) else _SECOND_GUESS
        self._wait_was_full = False
        # The guess may be far longer than the limit's period, and so suggest too low a rate.
        grown = max(_FIRST_SPACING, self._spacing * _SPACING_GROWTH)
        self._most_spacing = min(self._most_spacing, grown)
        return _START_GUESS if is_starting(reply) else _FIRST_GUESS

    def _seconds_of_spending(self) -> float:
        """How long ago the last batch of requests began. As long again frees about as much."""
        began = self._starts[0] if self._starts else clock()
        return min(_MINUTE, max(_FIRST_GUESS, clock() - began))

    def _space_out(self) -> None:
        recent = [start for start in self._starts if clock() - start < _MINUTE]
        if recent:
            seen = (self._paused_until - recent[0]) / len(recent)
            self._spacing = min(seen * _MARGIN, self._most_spacing)

    def note_answer(self, reply: Reply, ticket: Ticket, in_flight: int, most_tokens: int) -> None:
        """For a reply of a model. `most_tokens` is what one request like it may take."""
        if self.started_after_pause(ticket):
            if self._answers == self._answers_before_pause:  # the first since the pause
                self._starts = [start for start in self._starts if start >= ticket.time]
            self._answers += 1
            self._spacing *= _QUICK_RECOVERY if self._limits_met == 1 else _SLOW_RECOVERY
        needed = {"requests": in_flight + 1, "tokens": (in_flight + 1) * most_tokens}
        for unit in ALLOWANCES:
            self._heed_headers(reply, unit, needed[unit])

    def _heed_headers(self, reply: Reply, unit: str, needed: int) -> None:
        stated = allowance(reply.headers, unit)
        if stated is None:
            return
        left, reset = stated
        # Some gateways send a number that never changes.
        is_falling = left < self._left.get(unit, 0)
        self._left[unit] = left
        if is_falling and left < needed and 0 < reset <= _MINUTE:
            self._paused_until = max(self._paused_until, clock() + reset)
            self._slowed_by_headers = True
