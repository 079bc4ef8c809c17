"""Ways to read and change a stream in Responses, for every set of faults."""

from __future__ import annotations

from fault_kit import having, positions

from llm_handshake.mock.faults.responses.event_edits import renumber
from llm_handshake.mock.messages import (
    Json,
    copied,
    new_id,
)


def items_in(event: Json, kind: str) -> list[Json]:
    """The output items of that type, wherever the event has them."""
    output = event.get("response", {}).get("output", [])
    return having([event.get("item"), *output], "type", kind)


def insert_item(events: list[Json], item: Json, index: int) -> None:
    """Adds an item with no deltas to the stream, at that place in the output."""
    starts = [*positions(events, "response.output_item.added"), len(events) - 1]
    for event in events[starts[index] :]:
        if "output_index" in event:
            event["output_index"] += 1
    events[starts[index] : starts[index]] = [
        {"type": f"response.output_item.{step}", "output_index": index, "item": copied(item)}
        for step in ("added", "done")
    ]
    events[-1]["response"]["output"].insert(index, copied(item))
    renumber(events)


def message_item(text: str) -> Json:
    part = {"type": "output_text", "text": text, "annotations": []}
    return {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }
