"""Idle connections, kept for reuse.

A request that is sent on a closing connection is lost. We cannot send it again, since it may have
been billed. Some servers close just after a reply without saying so, and some do that only after
one kind of reply: llama-server closes after a stream.

So a connection is reused only after the server has kept one open. The first connection that
carried a kind of reply is watched for a short time. The result then holds for that whole kind.
"""

from __future__ import annotations

import threading
from time import monotonic
from typing import NamedTuple

from .connection import Connection

MAX_IDLE_SECONDS = 1.5  # under gunicorn's 2 s, the shortest of the usual keep-alive timeouts
MAX_IDLE_CONNECTIONS = 32
PLAIN_WATCH_SECONDS = 0.03  # after a plain success; the next request waits for this, once
OTHER_WATCH_SECONDS = 0.2  # after a stream or an error; meanwhile requests use other connections


class ReplyKind(NamedTuple):
    status: int
    is_stream: bool


class _Idle(NamedTuple):
    connection: Connection
    last_reply: ReplyKind
    since: float


class Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Idle] = []
        self._stays_open_after: dict[ReplyKind, bool] = {}  # a kind is absent until it is known
        self._closed = False

    def take(self) -> Connection | None:
        """A connection that was open a moment ago, if there is one."""
        with self._lock:
            for idle in list(self._idle):
                if not self._watch(idle, 0.0):
                    self._discard(idle)
            for idle in sorted(self._idle, key=self._preference):
                wait = self._watch_time_left(idle)
                if wait <= PLAIN_WATCH_SECONDS and self._watch(idle, wait):
                    self._idle.remove(idle)
                    return idle.connection
            return None

    def give_back(self, connection: Connection, last_reply: ReplyKind) -> None:
        with self._lock:
            # After a 5xx, uvicorn may or may not close. It depends on what went wrong inside.
            may_close = last_reply.status >= 500 or self._stays_open_after.get(last_reply) is False
            if may_close or self._closed or len(self._idle) >= MAX_IDLE_CONNECTIONS:
                connection.close()
            else:
                self._idle.append(_Idle(connection, last_reply, monotonic()))

    def close(self) -> None:
        """Closes the idle connections, and from now on every one that is given back."""
        with self._lock:
            self._closed = True
            for idle in list(self._idle):
                self._discard(idle)

    def _preference(self, idle: _Idle) -> tuple[float, float]:
        """The shortest wait first. Then the newest, which the server will time out last."""
        return self._watch_time_left(idle), -idle.since

    def _watch_time_left(self, idle: _Idle) -> float:
        if idle.last_reply in self._stays_open_after:
            return 0.0
        seconds = OTHER_WATCH_SECONDS
        if idle.last_reply.status < 300 and not idle.last_reply.is_stream:
            seconds = PLAIN_WATCH_SECONDS
        return max(0.0, idle.since + seconds - monotonic())

    def _watch(self, idle: _Idle, seconds: float) -> bool:
        """Watches a connection, notes what the server does, and says whether it is still usable."""
        is_long_enough = self._watch_time_left(idle) <= seconds
        is_open = idle.connection.stays_quiet(seconds)
        is_fresh = monotonic() - idle.since <= MAX_IDLE_SECONDS
        if is_open and is_long_enough:
            self._stays_open_after.setdefault(idle.last_reply, True)
        elif not is_open and is_fresh:
            self._stays_open_after[idle.last_reply] = False
        return is_open and is_fresh and self._stays_open_after.get(idle.last_reply, True)

    def _discard(self, idle: _Idle) -> None:
        self._idle.remove(idle)
        idle.connection.close()
