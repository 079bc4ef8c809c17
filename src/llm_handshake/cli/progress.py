"""Live progress, and the server's own error messages, on a terminal's stderr."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..engine.run import Progress

_WIDTH = 78


@contextmanager
def live_progress() -> Iterator[Callable[[Progress], None] | None]:
    """Yields the callback for a run. For a log or a pipe it is None: those would keep the text."""
    if not sys.stderr.isatty():
        yield None
        return
    shown_messages: set[str] = set()

    def show(progress: Progress) -> None:
        if progress.server_message and progress.server_message not in shown_messages:
            shown_messages.add(progress.server_message)
            _overwrite(f"{progress.step}: the server says: {progress.server_message}", "\n")
        line = f"[{progress.done}/{progress.planned}] {progress.step}"
        if progress.waiting:
            line += f": {progress.waiting}"
        _overwrite(line)

    _overwrite("waiting for the first reply")
    try:
        yield show
    finally:
        _overwrite("")


def _overwrite(line: str, end: str = "\r") -> None:
    print(line.ljust(_WIDTH), end=end, file=sys.stderr, flush=True)
