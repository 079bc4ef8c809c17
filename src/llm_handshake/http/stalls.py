"""Notices when this process stands still, as on a busy machine or in a throttled container.

Whatever arrives in that time is read at once afterwards, which looks like a server that buffers.
"""

from __future__ import annotations

import threading
import time

from .exchange import Stall

_BEAT = 0.025  # seconds between two looks at the clock
_STALLED = 0.075  # seconds without a look


class StallWatch:
    """Safe to share between threads. It notices nothing before `start`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._last_look: float | None = None
        self._stalls: list[Stall] = []

    def start(self) -> None:
        self._last_look = time.perf_counter()
        threading.Thread(target=self._beat, name="stall-watch", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def since(self, began: float) -> tuple[Stall, ...]:
        """The stalls after a time on the performance counter, counted from that time."""
        self._look()  # after a stall, the caller may run before the watching thread does
        recent = [stall for stall in self._stalls if stall.end > began]
        return tuple(Stall(stall.start - began, stall.end - began) for stall in recent)

    def _beat(self) -> None:
        while not self._stopped.wait(_BEAT):
            self._look()

    def _look(self) -> None:
        with self._lock:
            if self._last_look is None:
                return
            now = time.perf_counter()
            if now - self._last_look >= _STALLED:
                self._stalls.append(Stall(self._last_look, now))
            self._last_look = now
