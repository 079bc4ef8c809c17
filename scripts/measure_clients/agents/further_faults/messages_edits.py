"""Ways to read and change a stream in Messages, for every set of faults."""

from __future__ import annotations

from itertools import groupby

from fault_kit import having

from llm_handshake.mock.messages import (
    Json,
    copied,
)


def call_blocks(event: Json) -> list[Json]:
    """The tool_use block that the event starts, if any."""
    return having([event.get("content_block")], "type", "tool_use")


def deltas_of(events: list[Json], kind: str) -> list[Json]:
    return having([event.get("delta") for event in events], "type", kind)


def blocks_of(events: list[Json]) -> list[list[Json]]:
    """The events of each content block."""
    own = [event for event in events if "index" in event]
    return [list(group) for _, group in groupby(own, lambda event: event["index"])]


def set_blocks(events: list[Json], blocks: list[list[Json]]) -> None:
    """Replaces the stream's blocks, and numbers them again."""
    events[2:-2] = [
        copied(event) | {"index": index} for index, block in enumerate(blocks) for event in block
    ]


def block_events(start: Json, *deltas: Json) -> list[Json]:
    middle = [{"type": "content_block_delta", "delta": delta} for delta in deltas]
    return [
        {"type": "content_block_start", "content_block": start},
        *middle,
        {"type": "content_block_stop"},
    ]


def kind_of(block: list[Json]) -> str:
    return str(block[0]["content_block"]["type"])
