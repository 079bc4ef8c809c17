"""What faults share: ways to reach the parts of a chat request or reply."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ..generation import Output, tokenize
from ..messages import Json, copied


def objects(value: Any) -> list[Json]:
    """The objects in an array. A request or an edited reply may hold anything in its place."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def choices(reply: Any) -> list[Json]:
    """The choices of a completion, of a chunk, or of every chunk in a list of events."""
    return [
        choice
        for holder in objects(reply) or objects([reply])
        for choice in objects(holder.get("choices"))
    ]


def messages(reply: Any) -> list[Json]:
    """Each choice's message or delta."""
    return objects([choice.get("message", choice.get("delta")) for choice in choices(reply)])


def calls(reply: Any) -> list[Json]:
    """The tool calls, or in a stream their fragments."""
    return [call for message in messages(reply) for call in objects(message.get("tool_calls"))]


def openings(reply: Any) -> list[Json]:
    """The whole calls, or in a stream the first fragment of each."""
    return [call for call in calls(reply) if "id" in call]


def text_deltas(events: Any) -> Iterator[Json]:
    return (delta for delta in messages(events) if delta.get("content"))


def finishing(events: list[Any]) -> int:
    """The position of the chunk that has the finish_reason, or else of the last event."""
    for position, event in enumerate(events):
        if any(choice.get("finish_reason") for choice in choices(event)):
            return position
    return len(events) - 1


def chunk_like(events: list[Any], delta: Json) -> Json:
    """A new chunk for this stream."""
    return {**copied(events[0]), "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}


def history(body: Json, *roles: str) -> list[Json]:
    """A request's messages, or those with one of the roles."""
    return [
        message
        for message in objects(body.get("messages"))
        if not roles or message.get("role") in roles
    ]


def format_of(body: Json) -> object:
    """The type of a request's response_format."""
    wanted = body.get("response_format")
    return wanted.get("type") if isinstance(wanted, dict) else None


def rewrite_text(output: Output, change: Callable[[str], str]) -> None:
    if output.text:
        output.text = tokenize(change("".join(output.text)))


def rewrite_arguments(output: Output, change: Callable[[str], str]) -> None:
    for call in output.calls:
        call.arguments = tokenize(change("".join(call.arguments)))


def split_characters(text: str) -> str:
    """What is left when each byte is decoded alone."""
    return text.encode(errors="replace").decode("ascii", errors="replace")


def unescape(text: str) -> str:
    """Undoes JSON escapes that were meant as text."""
    return (
        text.replace("\\\\", "\0")
        .replace("\\n", "\n")
        .replace("\\t", "\t")
        .replace('\\"', '"')
        .replace("\0", "\\")
    )
