"""An SDK's exception as one short line that is the same on every run and true of any server."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from llm_handshake.report.model import Json
from llm_handshake.wire.reply import Reply

_LONGEST = 140
_SERVER_MESSAGE = "<the server's message>"
# What follows one of these is a dump of the reply, a traceback or a link.
_DUMPS = (
    r"\[type=|Traceback|Text: |Value: |received_args=|Original exception|- CompletionUsage|Got: "
)
_NOISE = (
    (r"127\.0\.0\.1:\d+", "<host>"),
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,}", "<id>"),
    (r"\b1\d{9}(\d{3})?\b|\b0x[0-9a-f]{6,}", "<n>"),
    (r"\b(line|column|char|position) \d{2,}", r"\1 N"),
    (r"(?s)(Error code: \d+) - .*", rf"\1 - {_SERVER_MESSAGE}"),
    (rf"(?s)\s*({_DUMPS}).*", ""),
    (r'(?s)\[\s*\{.*?"message": "((?:[^"\\]|\\.)*)".*', r"\1"),  # Zod's first issue
    (r"(?s)(Input should be|Invalid input: expected) \\?['\"].*", r"\1 <the constant>"),
    (r"(required tool) '\w+'", r"\1"),
    (r"\blitellm\.\w+: ", ""),
    (r" \((request_id|path): [^)]*\)", ""),  # Anthropic's SDK adds these
    (r"\s+", " "),
)


def describe_exception(error: Json, server_messages: Iterable[str]) -> str:
    text = error["message"]
    for message in server_messages:
        text = text.replace(message, _SERVER_MESSAGE)
    for pattern, replacement in _NOISE:
        text = re.sub(pattern, replacement, text)
    text = text.removeprefix(f"{error['type']}: ")
    line = f"{error['type']}: {text}".strip(": ").encode("ascii", "backslashreplace").decode()
    return line if len(line) <= _LONGEST else line[: _LONGEST - 3].rstrip() + "..."


def server_messages(reply: Reply) -> list[str]:
    """The sentences in an error reply, wherever they are."""
    if reply.value is None and not reply.error_events:
        text = reply.exchange.body.decode(errors="replace").strip()
        return [text] if text else []
    source = reply.error_events[0][1] if reply.error_events else reply.value
    return [text for text in _strings(source) if " " in text]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif isinstance(value, list):
        for member in value:
            yield from _strings(member)
