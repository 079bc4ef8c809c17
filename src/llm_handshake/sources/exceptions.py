"""Reads an error whose body is not in the text as JSON, as in the exceptions of most SDKs."""

from __future__ import annotations

import re

from ..catalogue.statuses import status_in
from .capture import Capture

_SAYS_ERROR = re.compile(r"error|exception|failed|status code|<title>", re.IGNORECASE)
OF_A_REPLY = re.compile(r"\b(choices|delta|(finish|stop)_reason|output_text|usage)\W{0,7}[:=]")
_STACK_FRAME = re.compile(r'\s+(at |File ")')
_MOST_LINES = 4  # of a message
_MOST_CHARACTERS = 2000  # of a line


def error_in(capture: Capture, text: str) -> Capture | None:
    """The last line that reports an error status, and the lines that continue its message."""
    if OF_A_REPLY.search(text):
        return None  # a status in it may be the model's own words
    lines = [line[:_MOST_CHARACTERS] for line in text.splitlines() if line.strip()]
    for number in reversed(range(len(lines))):
        status = _SAYS_ERROR.search(lines[number]) and status_in(lines[number])
        if status:
            following = lines[number : number + _MOST_LINES]
            message = "\n".join(line for line in following if not _STACK_FRAME.match(line))
            body = message.encode(errors="replace")
            return capture._replace(status=status, body=body, losses=frozenset({"object"}))
    return None
