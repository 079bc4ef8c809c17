"""Faults in the Responses API, as Codex meets them."""

from __future__ import annotations

import re
from typing import Any

from fault_kit import FaultList, has_member, having, is_type, rename

from llm_handshake.mock.faults import RESPONSES
from llm_handshake.mock.faults.responses.event_edits import renumber
from llm_handshake.mock.generation import (
    GeneratedCall,
    Output,
    tokenize,
)
from llm_handshake.mock.messages import (
    ABSENT,
    DONE,
    Json,
    Request,
    Wire,
    new_id,
    refusal,
    to_json,
)
from llm_handshake.wire.jsontext import every_object

from ..responses_edits import insert_item, items_in, message_item

_add = FaultList(RESPONSES)
FAULTS = _add.faults
SOURCES = _add.sources

_ITEM_DONE = "response.output_item.done"


_add.sets(
    "completed-usage-null",
    "The completed response has a null usage.",
    "response.usage",
    None,
    "response.completed",
)
_add.sets(
    "output-tokens-as-float",
    "output_tokens is written with a decimal point.",
    "response.usage.output_tokens",
    float,
)
_add.sets(
    "input-details-null",
    "input_tokens_details is null.",
    "response.usage.input_tokens_details",
    None,
)
_add.sets(
    "streamed-item-status-null",
    "A streamed item's status is null.",
    "item.status",
    None,
    source="https://github.com/diegosouzapw/OmniRoute/issues/13964",
)
_add.sets("deltas-without-item-id", "Deltas have no item_id.", "item_id", ABSENT, "*.delta")
_add.drops(
    "arguments-done-missing",
    "A call's arguments have no done event.",
    "response.function_call_arguments.done",
)
_add.header(
    "responses-stream-labelled-json",
    "A stream is labelled application/json.",
    "Content-Type",
    "application/json",
    source="https://github.com/microsoft/foundry-dev-tools/issues/195",
)
_add.replaces(
    "responses-blank-lines-lost",
    "A proxy that copies lines leaves out the blank ones.",
    b"\n\n",
    b"\n",
)
_add.refuses(
    "client-metadata-rejected",
    lambda body: "client_metadata" in body,
    "Unknown parameter: 'client_metadata'",
    source="https://github.com/Neroued/ninfer/pull/45",
)
_add.refuses(
    "namespace-tool-unprocessable",
    lambda body: having(body.get("tools"), "type", "namespace"),
    "Failed to deserialize the JSON body: tools: unknown variant `namespace`",
    422,
    source="https://github.com/Neroued/ninfer/pull/45",
)
_add.refuses(
    "additional-properties-rejected",
    lambda body: has_member(body.get("tools"), "additionalProperties"),
    'Invalid JSON payload received. Unknown name "additionalProperties"',
    source="https://github.com/zendev-sh/goai/pull/108",
)
_add.refuses(
    "call-output-crash",
    lambda body: having(body.get("input"), "type", "function_call_output"),
    "KeyError: 'role'",
    500,
)
_add.sets(
    "finished-item-still-in-progress",
    "A finished item keeps the status in_progress.",
    "item.status",
    "in_progress",
    _ITEM_DONE,
)
_add.sets(
    "created-without-response",
    "response.created has no response member.",
    "response",
    ABSENT,
    "response.created",
)


@_add.fault("event")
def usage_with_chat_names(event: Json, request: Request) -> None:
    """The usage has prompt_tokens and completion_tokens, as in Chat Completions."""
    usage = event.get("response", {}).get("usage", {})
    rename(usage, "input_tokens", "prompt_tokens")
    rename(usage, "output_tokens", "completion_tokens")


@_add.fault("event")
def part_typed_text(event: Json, request: Request) -> None:
    """A message's parts have the type text, not output_text."""
    for part in having(list(every_object(event)), "type", "output_text"):
        part["type"] = "text"


@_add.fault("event")
def message_content_as_string(event: Json, request: Request) -> None:
    """A message's content is a string, not an array of parts."""
    for message in items_in(event, "message"):
        message["content"] = "".join(part["text"] for part in message["content"])


@_add.fault("event")
def unused_item_members_blank(event: Json, request: Request) -> None:
    """All items share one structure, so the members of other item types are empty strings."""
    for item in items_in(event, "message") + items_in(event, "function_call"):
        for member in ("role", "call_id", "name", "arguments"):
            item.setdefault(member, "")


@_add.fault("event")
def call_typed_tool_call(event: Json, request: Request) -> None:
    """A call's item has the type tool_call."""
    for call in items_in(event, "function_call"):
        call["type"] = "tool_call"


@_add.fault("event")
def call_nested_as_in_chat(event: Json, request: Request) -> None:
    """A call's name and arguments are inside a function member."""
    for call in items_in(event, "function_call"):
        call["function"] = {"name": call.pop("name"), "arguments": call.pop("arguments")}


@_add.fault("events")
def completed_before_last_item_done(events: list[Json], request: Request) -> None:
    """The last item is finished after response.completed."""
    events[-2], events[-1] = events[-1], events[-2]
    renumber(events)


@_add.fault("events", "https://github.com/router-for-me/CLIProxyAPI/issues/3801")
def message_finished_for_each_piece(events: list[Json], request: Request) -> None:
    """The message is finished after each delta, with only that piece of the text."""
    rebuilt = []
    for event in events:
        if is_type(event, _ITEM_DONE) and event["item"]["type"] == "message":
            continue
        rebuilt.append(event)
        if is_type(event, "response.output_text.delta"):
            item = message_item(event["delta"]) | {"id": event["item_id"]}
            rebuilt.append(
                {"type": _ITEM_DONE, "output_index": event["output_index"], "item": item}
            )
    events[:] = rebuilt
    renumber(events)


@_add.fault("events", "https://github.com/router-for-me/CLIProxyAPI/issues/3801")
def upstream_events_leaked(events: list[Json], request: Request) -> None:
    """Events of the Messages upstream are passed on among the translated ones."""
    events[-1:-1] = [
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    ]


@_add.fault("events")
def empty_message_last(events: list[Json], request: Request) -> None:
    """Every turn ends with one more message, which has no text."""
    insert_item(events, message_item(""), len(events[-1]["response"]["output"]))


@_add.fault("events", "https://github.com/rynfar/meridian/issues/655")
def placeholder_reasoning_item(events: list[Json], request: Request) -> None:
    """Every turn starts with a reasoning item that holds nothing."""
    insert_item(events, {"id": new_id("rs_"), "type": "reasoning", "summary": []}, 0)


@_add.fault("events")
def reasoning_summary_as_string(events: list[Json], request: Request) -> None:
    """Every turn starts with a reasoning item whose summary is a string."""
    insert_item(events, {"id": new_id("rs_"), "type": "reasoning", "summary": "Thinking."}, 0)


@_add.fault("output")
def responses_arguments_encoded_twice(output: Output, request: Request) -> None:
    """The arguments are a JSON string that holds the JSON object."""
    for call in output.calls:
        call.arguments = tokenize(to_json("".join(call.arguments)))


@_add.fault("output")
def responses_call_emitted_twice(output: Output, request: Request) -> None:
    """Each call comes a second time, under a new id."""
    output.calls += [GeneratedCall(call.name, call.arguments) for call in output.calls]


@_add.fault("wire", "https://github.com/vastsa/PI-Desktop/pull/217")
def open_after_completed(wire: Wire, request: Request) -> None:
    """The body does not end after the last event."""
    wire.ending = "hang"


@_add.fault("wire")
def cut_after_completed(wire: Wire, request: Request) -> None:
    """The connection is closed after the last event, without the last HTTP chunk."""
    wire.ending = "cut"


@_add.fault("events")
def call_turn_incomplete(events: list[Json], request: Request) -> None:
    """Any finish but stop counts as incomplete, so a turn with a call ends that way."""
    if items_in(events[-1], "function_call"):
        events[-1]["type"] = "response.incomplete"
        events[-1]["response"] |= {
            "status": "incomplete",
            "incomplete_details": {"reason": "tool_calls"},
        }


@_add.fault("event")
def output_index_from_one(event: Json, request: Request) -> None:
    """Items are numbered from 1."""
    if "output_index" in event:
        event["output_index"] += 1


@_add.fault("wire")
def responses_events_named_message(wire: Wire, request: Request) -> None:
    """Every event line says message, and only the data has the type."""
    wire.rewrite(lambda data: re.sub(rb"^event: .*", b"event: message", data))


@_add.fault("request")
def responses_body_limit(body: Json, request: Request) -> None:
    """A proxy refuses a body of over 32 KiB."""
    if len(request.raw) > 32 * 1024:
        raise refusal("Request Entity Too Large", 413)


@_add.fault("events")
def done_in_place_of_completed(events: list[Any], request: Request) -> None:
    """A turn with a call ends with [DONE], and no response.completed."""
    if items_in(events[-1], "function_call"):
        events[-1] = DONE


@_add.fault("event")
def call_with_default_namespace(event: Json, request: Request) -> None:
    """A call to a plain function has the template's namespace, functions."""
    for call in items_in(event, "function_call"):
        call["namespace"] = "functions"
