"""Ways to reach the parts of a chat request or reply."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...messages import Json, copied, refusal
from ..members import objects, one_or_many


def choices(reply: Any) -> list[Json]:
    """The choices of a completion, of a chunk, or of every chunk in a list of events."""
    return [choice for holder in one_or_many(reply) for choice in objects(holder.get("choices"))]


def messages(reply: Any) -> list[Json]:
    """Each choice's message or delta."""
    return objects([choice.get("message", choice.get("delta")) for choice in choices(reply)])


def calls(reply: Any) -> list[Json]:
    """The tool calls, or in a stream their fragments."""
    return [call for message in messages(reply) for call in objects(message.get("tool_calls"))]


def opened_calls(reply: Any) -> list[Json]:
    """The whole calls, or in a stream the first fragment of each."""
    return [call for call in calls(reply) if "id" in call]


def text_deltas(events: Any) -> Iterator[Json]:
    return (delta for delta in messages(events) if delta.get("content"))


def has_finish_reason(event: Any) -> bool:
    return any(choice.get("finish_reason") for choice in choices(event))


def finish_position(events: list[Any]) -> int:
    """The position of the chunk that has the finish_reason, or else of the last event."""
    for position, event in enumerate(events):
        if has_finish_reason(event):
            return position
    return len(events) - 1


def chunk_like(events: list[Any], delta: Json) -> Json:
    """A new chunk for this stream."""
    return {**copied(events[0]), "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}


def usage_chunks(events: list[Any]) -> list[Json]:
    return [chunk for chunk in objects(events) if chunk.get("usage")]


def offered_functions(body: Json) -> list[Json]:
    """The functions of a request's tools."""
    return objects([tool.get("function") for tool in objects(body.get("tools"))])


def history(body: Json, role: str) -> list[Json]:
    """A request's messages that have the role."""
    return [message for message in objects(body.get("messages")) if message.get("role") == role]


def format_of(body: Json) -> object:
    """The type of a request's response_format."""
    wanted = body.get("response_format")
    return wanted.get("type") if isinstance(wanted, dict) else None


def error_event() -> Json:
    body: Json = refusal("The server had an error while generating.", 500).reply.body
    return body
