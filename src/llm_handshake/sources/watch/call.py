"""What the relay notes of a call, for the judge. Its memory is bounded, and the relay never waits.

A body that does not fit is still relayed. Only its copy is dropped.
"""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from ...http.exchange import Failure

MAX_BODY_BYTES = 16 * 1024 * 1024
MAX_HELD_BYTES = 128 * 1024 * 1024  # for all the calls that are open or wait for the judge

_PIECE_OVERHEAD = 150  # the bytes that Python needs to hold a piece and its time


class Unjudged(NamedTuple):
    """Why a call has no verdict. The name is that of a skipped result."""

    name: str
    reason: str


ABANDONED = Unjudged("abandoned", "the application left before the reply's end; nobody's fault")
BUSY = Unjudged("too-many", "calls came faster than they could be judged")
BUG = Unjudged("tool-bug", "a bug in this tool")
ENCODED = Unjudged("compressed", "a body is compressed, but not with gzip or deflate")
TOO_LARGE = Unjudged("too-large", "a body is past the limits on what is judged")
UNKNOWN_ROUTE = Unjudged("other-route", "there are no rules for the route")
UPGRADED = Unjudged("upgraded", "the connection changed to another protocol, such as WebSocket")


@dataclass
class Body:
    """A body as it was relayed: without chunks, and still compressed."""

    pieces: list[tuple[float, bytes]] = field(default_factory=list)  # with seconds from the start
    size: int = 0
    ended: bool = False


@dataclass
class Call:
    method: str
    target: str
    request_headers: dict[str, str]
    request: Body = field(default_factory=Body)
    status: int | None = None
    headers: dict[str, str] | None = None
    reply: Body = field(default_factory=Body)
    failure: Failure | None = None  # of the server or the network
    abandoned: bool = False
    unjudged: Unjudged | None = None
    started: float = field(default_factory=time.time)
    duration: float = 0.0


class Budget:
    """The memory that all recordings share."""

    def __init__(self, size: int = MAX_HELD_BYTES) -> None:
        self._left = size
        self._lock = threading.Lock()

    def take(self, size: int) -> bool:
        with self._lock:
            if size > self._left:
                return False
            self._left -= size
            return True

    def give_back(self, size: int) -> None:
        with self._lock:
            self._left += size


class Recording:
    """Fills a call. One thread adds the request's pieces while another adds the reply's."""

    def __init__(self, call: Call, budget: Budget) -> None:
        self.call = call
        self.finished = threading.Event()
        self._budget = budget
        self._held = 0
        self._lock = threading.Lock()
        self._started = time.perf_counter()

    def add(self, body: Body, piece: bytes, received_at: float) -> None:
        """`received_at` is a time of `perf_counter`."""
        cost = len(piece) + _PIECE_OVERHEAD
        with self._lock:
            if self.call.unjudged or self.finished.is_set():
                return
            body.size += len(piece)
            if body.size > MAX_BODY_BYTES:
                self._give_up(TOO_LARGE)
            elif not self._budget.take(cost):
                self._give_up(BUSY)
            else:
                self._held += cost
                body.pieces.append((received_at - self._started, piece))

    def end_request(self) -> None:
        """Marks the request's copy as whole. After an early reply it is not, so nothing changes."""
        with self._lock:
            if not self.finished.is_set():
                self.call.request.ended = True

    def finish(self) -> None:
        with self._lock:
            self.call.duration = time.perf_counter() - self._started
            self.finished.set()

    def release(self) -> None:
        """Drops the bodies, once nobody needs them."""
        self.call.request.pieces.clear()
        self.call.reply.pieces.clear()
        self._budget.give_back(self._held)
        self._held = 0

    def _give_up(self, why: Unjudged) -> None:
        self.call.unjudged = why
        self.release()
