"""Idle connections, handed out only when a request is unlikely to be lost on them.

A request that meets a closing connection cannot be sent again, since it may have been billed. Some servers
close just after a reply without saying so, some only after one sort of reply (llama-server: a stream). So each
sort is on trial until a connection has been seen to outlive it.
"""

from __future__ import annotations

import threading
from time import monotonic
from typing import NamedTuple

from .connection import Connection

MAX_IDLE_SECONDS = 1.5  # under gunicorn's 2 s, the shortest of the usual keep-alive timeouts
MAX_IDLE_CONNECTIONS = 32
PLAIN_TRIAL_SECONDS = 0.03  # after a plain success; a request waits this out once
OTHER_TRIAL_SECONDS = 0.2  # after a stream or an error; meanwhile requests use other connections


class ReplySort(NamedTuple):
    status: int
    is_stream: bool


class _Idle(NamedTuple):
    connection: Connection
    after: ReplySort
    since: float


class Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Idle] = []
        self._outlived: dict[ReplySort, bool] = {}  # the verdict of each trial
        self._closed = False

    def take(self) -> Connection | None:
        """A connection that was open a moment ago, if there is one."""
        with self._lock:
            for idle in list(self._idle):
                if not self._is_usable(idle, 0.0):
                    self._discard(idle)
            # The newest is the least likely to be timed out by the server.
            for idle in sorted(self._idle, key=lambda idle: (self._trial_left(idle), -idle.since)):
                wait = self._trial_left(idle)
                if wait <= PLAIN_TRIAL_SECONDS and self._is_usable(idle, wait):
                    self._idle.remove(idle)
                    return idle.connection
            return None

    def give_back(self, connection: Connection, after: ReplySort) -> None:
        with self._lock:
            # After a 5xx, uvicorn for one closes or not according to what went wrong inside.
            unsafe = after.status >= 500 or self._outlived.get(after) is False
            if unsafe or self._closed or len(self._idle) >= MAX_IDLE_CONNECTIONS:
                connection.close()
            else:
                self._idle.append(_Idle(connection, after, monotonic()))

    def close(self) -> None:
        """Closes the idle connections, and from now on every one that is given back."""
        with self._lock:
            self._closed = True
            for idle in list(self._idle):
                self._discard(idle)

    def _trial_left(self, idle: _Idle) -> float:
        if idle.after in self._outlived:
            return 0.0
        is_plain = idle.after.status < 300 and not idle.after.is_stream
        return max(
            0.0,
            idle.since + (PLAIN_TRIAL_SECONDS if is_plain else OTHER_TRIAL_SECONDS) - monotonic(),
        )

    def _is_usable(self, idle: _Idle, wait: float) -> bool:
        """Watches a connection for so long, and learns from it."""
        ends_trial = self._trial_left(idle) <= wait
        is_open = idle.connection.stays_quiet(wait)
        is_fresh = monotonic() - idle.since <= MAX_IDLE_SECONDS
        if is_open and ends_trial:
            self._outlived.setdefault(idle.after, True)
        elif not is_open and is_fresh:
            self._outlived[idle.after] = False
        return is_open and is_fresh and self._outlived.get(idle.after, True)

    def _discard(self, idle: _Idle) -> None:
        self._idle.remove(idle)
        idle.connection.close()
