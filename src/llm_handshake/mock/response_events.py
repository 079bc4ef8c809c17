"""A response's output items, and the stream of events that builds them."""

from __future__ import annotations

from collections.abc import Iterator

from .generation import Output
from .messages import Json, TokenEvent, copied, new_id, present

# The reason that a response gives for each finish that leaves it incomplete.
INCOMPLETE_REASONS = {"length": "max_output_tokens", "content_filter": "content_filter"}


def output_items(output: Output) -> list[Json]:
    items: list[Json] = []
    if output.reasoning:
        part: Json = {"type": "reasoning_text", "text": "".join(output.reasoning)}
        items.append({"id": new_id("rs_"), "type": "reasoning", "summary": [], "content": [part]})
    if output.text:
        part = {
            "type": "output_text",
            "text": "".join(output.text),
            "annotations": [],
            "logprobs": [],
        }
        items.append(
            {"id": new_id("msg_"), "type": "message", "role": "assistant", "content": [part]}
        )
    for call in output.calls:
        function = {"call_id": call.id, "name": call.name, "arguments": "".join(call.arguments)}
        if call.namespace:
            function["namespace"] = call.namespace
        items.append({"id": new_id("fc_"), "type": "function_call", **present(function)})
    for item in items:
        item["status"] = "completed"
    if items and output.finish in INCOMPLETE_REASONS:
        items[-1]["status"] = "incomplete"
    return items


def events(response: Json, output: Output) -> list[Json]:
    empty: Json = {"output": [], "incomplete_details": None, "completed_at": None}
    started = {**response, **empty, "status": "in_progress"}
    started.pop("usage", None)
    stream: list[Json] = [
        {"type": "response.created", "response": started},
        {"type": "response.in_progress", "response": started},
    ]
    # The tokens of each item, in the order of `output_items`.
    tokens = [part for part in (output.reasoning, output.text) if part]
    tokens += [call.arguments for call in output.calls]
    for index, item in enumerate(response["output"]):
        stream += _item_events(item, index, tokens[index])
    stream.append({"type": f"response.{response['status']}", "response": response})
    return [_numbered(event, number) for number, event in enumerate(stream)]


def _numbered(event: Json, number: int) -> Json:
    numbered = {**copied(event), "sequence_number": number}
    return TokenEvent(numbered) if isinstance(event, TokenEvent) else numbered


def _item_events(item: Json, index: int, tokens: list[str]) -> Iterator[Json]:
    is_call = item["type"] == "function_call"
    empty: Json = {"arguments": ""} if is_call else {"content": []}
    opened = {**item, **empty, "status": "in_progress"}
    place = {"item_id": item["id"], "output_index": index}
    yield {"type": "response.output_item.added", "output_index": index, "item": opened}
    if is_call:
        yield from _call_events(item, place, tokens)
    else:
        yield from _part_events(item["content"][0], place, tokens)
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def _call_events(item: Json, place: Json, tokens: list[str]) -> Iterator[Json]:
    kind = "response.function_call_arguments"
    for token in tokens:
        yield TokenEvent(type=f"{kind}.delta", **place, delta=token)
    whole: Json = {member: item[member] for member in ("name", "arguments") if member in item}
    yield {"type": f"{kind}.done", **place, **whole}


def _part_events(part: Json, item_place: Json, tokens: list[str]) -> Iterator[Json]:
    kind = f"response.{part['type']}"
    place = {**item_place, "content_index": 0}
    logprobs: Json = {"logprobs": []} if "logprobs" in part else {}
    yield {"type": "response.content_part.added", **place, "part": {**part, "text": ""}}
    for token in tokens:
        yield TokenEvent(type=f"{kind}.delta", **place, delta=token, **logprobs)
    yield {"type": f"{kind}.done", **place, "text": part["text"], **logprobs}
    yield {"type": "response.content_part.done", **place, "part": part}
