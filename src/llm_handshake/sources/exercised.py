"""The capabilities that a saved exchange gives evidence of."""

from __future__ import annotations

from ..dialects.chat.api import CHAT
from ..wire.api import STATUS_ONLY, Dialect
from ..wire.reply import Reply

_BY_FORMAT = {"json_schema": "structured-output", "json_object": "json-mode"}


def exercised_by(reply: Reply) -> tuple[str, ...]:
    """Empty for an API that is not a dialect. There, the result's area names the capability."""
    if reply.api is STATUS_ONLY and not reply.step:
        return ("request",)  # its area is "errors", but the errors may be perfectly well formed
    if not isinstance(reply.api, Dialect):
        return ()
    names = [_kind_of(reply)]
    if reply.usage:
        names.append("usage")
    return tuple(in_dialect(name, reply) for name in names)


def in_dialect(name: str, reply: Reply) -> str:
    return name if reply.api is CHAT else f"{reply.api.name}.{name}"


def answers_a_tool(reply: Reply) -> bool:
    """Whether it is the turn after a tool's result, and calls no further tool."""
    return reply.ask.roles[-1:] == ["tool"] and not any(turn.calls for turn in reply.turns)


def _kind_of(reply: Reply) -> str:
    """One exchange can show that a tool loop breaks, but not that a result reached the model."""
    streamed = reply.streamed or reply.ask.stream
    if reply.refused and answers_a_tool(reply):
        return "streamed-tool-loop" if streamed else "tool-loop"
    called = any(turn.calls for turn in reply.turns)
    if called or reply.ask.must_call:
        return "streamed-tool-calls" if streamed else "tool-calls"
    if reply.ask.tools:
        return "text-with-tools"
    if reply.ask.format_kind in _BY_FORMAT:
        return _BY_FORMAT[reply.ask.format_kind]
    return "streaming" if streamed else "chat"
