"""Ways to read and change a stream in Chat Completions, for every set of faults."""

from __future__ import annotations

from typing import Any

from fault_kit import having

from llm_handshake.mock.faults.members import objects
from llm_handshake.mock.messages import (
    Json,
)


def choices_in(events: list[Any]) -> list[Json]:
    return [choice for chunk in objects(events) for choice in chunk["choices"]]


def fragments_in(events: list[Any]) -> list[Json]:
    """Every entry of tool_calls in the stream. A call's first entry is the one with an id."""
    return [one for choice in choices_in(events) for one in choice["delta"].get("tool_calls", [])]


def chunk_like(events: list[Any], delta: Json, finish: str | None = None) -> Json:
    """One more chunk for this stream."""
    choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
    return {**events[0], "choices": [choice]}


def finish_position(events: list[Any]) -> int:
    return next(
        position for position, chunk in enumerate(events) if chunk["choices"][0]["finish_reason"]
    )


def gather(events: list[Any]) -> None:
    """Moves all of each call's arguments into its first entry."""
    first: Json = {}
    for chunk in objects(events):
        for fragment in fragments_in([chunk]):
            if "id" in fragment:
                first = fragment["function"]
            else:
                first["arguments"] += fragment["function"]["arguments"]
                events.remove(chunk)


def messages_in(body: Json, role: str) -> list[Json]:
    return having(body.get("messages"), "role", role)
