"""The events that end a Chat Completions or a Responses stream."""

from __future__ import annotations

import re
from typing import Protocol

DONE = b"[DONE]"
ENDINGS = ("response.completed", "response.incomplete", "response.failed")  # of a Responses stream

# Inside a JSON string these quotes would be escaped, so a model's text cannot match.
_TERMINAL_TYPE = re.compile(rb'"type"\s*:\s*"response\.(?:completed|incomplete|failed)"')


class _Event(Protocol):
    """`exchange.Event`, which cannot be imported: that module imports this one."""

    @property
    def data(self) -> bytes | None: ...

    @property
    def name(self) -> str: ...


def ends_stream(event: _Event) -> bool:
    """Whether this is `[DONE]` or a terminal event of the Responses API."""
    data = event.data or b""
    return event.name in ENDINGS or data.strip() == DONE or _TERMINAL_TYPE.search(data) is not None
