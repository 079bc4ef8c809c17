"""The capabilities that a saved exchange gives evidence of."""

from __future__ import annotations

from ..dialects.chat.api import CHAT
from ..wire.api import Dialect
from ..wire.reply import Reply

_BY_FORMAT = {"json_schema": "structured-output", "json_object": "json-mode"}


def exercised_by(reply: Reply) -> tuple[str, ...]:
    """Empty for an API that is not a dialect. There, the result's area names the capability."""
    if not isinstance(reply.api, Dialect):
        return ()
    names = [_kind_of(reply)]
    if reply.usage:
        names.append("usage")
    if reply.api is CHAT:
        return tuple(names)
    return tuple(f"{reply.api.name}.{name}" for name in names)


def _kind_of(reply: Reply) -> str:
    """One exchange cannot show that a tool's result reached the model, so none is a tool loop."""
    streamed = reply.streamed or reply.ask.stream
    called = any(turn.calls for turn in reply.turns)
    if called or reply.ask.must_call:
        return "streamed-tool-calls" if streamed else "tool-calls"
    if reply.ask.tools:
        return "text-with-tools"
    if reply.ask.format_kind in _BY_FORMAT:
        return _BY_FORMAT[reply.ask.format_kind]
    return "streaming" if streamed else "chat"
