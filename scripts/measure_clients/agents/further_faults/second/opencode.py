"""Faults in Chat Completions, as OpenCode meets them."""

from __future__ import annotations

import json
from itertools import groupby
from typing import Any

from fault_kit import FaultList, has_member, rename

from llm_handshake.mock.connection import gzipped
from llm_handshake.mock.faults import CHAT
from llm_handshake.mock.faults.members import put
from llm_handshake.mock.generation import (
    GeneratedCall,
    Output,
)
from llm_handshake.mock.messages import (
    Json,
    Request,
    Wire,
)
from llm_handshake.mock.task import Task
from llm_handshake.wire.jsontext import every_object

from ..chat_edits import chunk_like, finish_position, fragments_in, gather, messages_in

_add = FaultList(CHAT)
FAULTS = _add.faults
SOURCES = _add.sources


_add.sets(
    "call-id-as-number", "A call's id is a number.", "choices.delta.tool_calls.id", lambda _: 1
)
_add.sets(
    "call-type-tool-use",
    "A call has the type tool_use.",
    "choices.delta.tool_calls.type",
    lambda _: "tool_use",
)
_add.sets(
    "finish-reason-from-messages",
    "The finish reasons are end_turn and tool_use.",
    "choices.finish_reason",
    lambda reason: {"stop": "end_turn", "tool_calls": "tool_use"}.get(reason, reason),
)
_add.sets(
    "finish-reason-upper-case",
    "The finish reason is in capitals.",
    "choices.finish_reason",
    str.upper,
)
_add.sets("chunk-id-as-number", "A chunk's id is a number.", "id", 1)
_add.replaces(
    "done-with-trailing-space", "A space follows [DONE].", b"data: [DONE]", b"data: [DONE] "
)
_add.refuses(
    "chat-exclusive-minimum-rejected",
    lambda body: has_member(body.get("tools"), "exclusiveMinimum"),
    'Invalid JSON payload received. Unknown name "exclusiveMinimum"',
    source="https://github.com/ahmadrosid/nakama/issues/292",
)
_add.refuses(
    "tools-with-stream-crash",
    lambda body: body.get("tools") and body.get("stream"),
    "Cannot use tools with stream",
    500,
)
_add.refuses(
    "long-description-rejected",
    lambda body: any(
        len(str(one.get("description"))) > 1024 for one in every_object(body.get("tools"))
    ),
    "Invalid 'tools[0].function.description': string too long. The maximum is 1024",
)
_add.refuses(
    "replayed-arguments-crash",
    lambda body: any(one.get("tool_calls") for one in messages_in(body, "assistant")),
    "Template error: Can only get item pairs from a mapping",
    500,
)


@_add.fault("event", "https://github.com/anomalyco/opencode/issues/28427")
def role_blank_in_later_deltas(event: Json, request: Request) -> None:
    """After the first delta, the role is an empty string."""
    for choice in event["choices"]:
        choice["delta"].setdefault("role", "")


@_add.fault("event", "https://github.com/anomalyco/opencode/issues/26412")
def name_null_in_later_deltas(event: Json, request: Request) -> None:
    """After a call's first delta, its name is null and not absent."""
    for fragment in fragments_in([event]):
        fragment["function"].setdefault("name", None)


@_add.fault("events", "https://github.com/anomalyco/opencode/issues/24137")
def name_after_arguments(events: list[Any], request: Request) -> None:
    """A call opens with no name, and the name comes with its last arguments."""
    for _, group in groupby(fragments_in(events), lambda fragment: fragment["index"]):
        functions = [fragment["function"] for fragment in group]
        functions[-1]["name"] = functions[0].pop("name")


@_add.fault("event")
def call_index_as_string(event: Json, request: Request) -> None:
    """A call's index is a string."""
    for fragment in fragments_in([event]):
        fragment["index"] = str(fragment["index"])


@_add.fault("event")
def opening_arguments_null(event: Json, request: Request) -> None:
    """A call opens with null as its arguments."""
    for fragment in fragments_in([event]):
        if "id" in fragment:
            fragment["function"]["arguments"] = None


@_add.fault("events", "https://github.com/agentjido/req_llm/pull/801")
def brace_in_opening_delta(events: list[Any], request: Request) -> None:
    """The first piece of the arguments comes in the same delta as the name."""
    for _, group in groupby(fragments_in(events), lambda fragment: fragment["index"]):
        first, *later = [fragment["function"] for fragment in group]
        if later:
            first["arguments"], later[0]["arguments"] = later[0]["arguments"], ""


@_add.fault("events", "https://github.com/ggml-org/llama.cpp/issues/20198")
def streamed_arguments_as_object(events: list[Any], request: Request) -> None:
    """A call comes in one delta, with its arguments as an object."""
    gather(events)
    for fragment in fragments_in(events):
        put(fragment, "function.arguments", json.loads)


@_add.fault("events", "https://github.com/1jehuang/jcode/issues/1326")
def stop_after_every_chunk(events: list[Any], request: Request) -> None:
    """A chunk that says stop follows each chunk of the output."""
    for position in range(finish_position(events), 0, -1):
        events.insert(position, chunk_like(events, {}, "stop"))


@_add.fault("output")
def chat_call_emitted_twice(output: Output, request: Request) -> None:
    """Each call comes a second time, with a new index and id."""
    output.calls += [GeneratedCall(call.name, call.arguments) for call in output.calls]


@_add.fault("events")
def empty_fragment_on_finishing_chunk(events: list[Any], request: Request) -> None:
    """The finishing chunk has one more entry for the call, with empty arguments."""
    for fragment in fragments_in(events)[-1:]:
        empty = {"index": fragment["index"], "function": {"arguments": ""}}
        put(events[finish_position(events)], "choices.delta.tool_calls", [empty])


@_add.fault("event", "https://github.com/OpenBMB/PilotDeck/pull/85")
def call_not_nested(event: Json, request: Request) -> None:
    """A call's name and arguments are beside its id, with no function member."""
    for fragment in fragments_in([event]):
        fragment.update(fragment.pop("function"))


@_add.fault("output")
def chat_call_id_with_base64(output: Output, request: Request) -> None:
    """A call's id has a long base64 signature at its end."""
    for call in output.calls:
        call.id += "__thought__" + "Cu8B+Ab/" * 60 + "=="


@_add.fault("output")
def whole_call_ends_as_length(output: Output, request: Request) -> None:
    """A turn with a whole call ends with length."""
    if output.calls:
        output.finish = "length"


@_add.fault("event")
def finish_reason_in_camel_case(event: Json, request: Request) -> None:
    """The member is spelled finishReason."""
    for choice in event["choices"]:
        rename(choice, "finish_reason", "finishReason")


@_add.fault("event")
def usage_with_responses_names(event: Json, request: Request) -> None:
    """The usage has input_tokens and output_tokens."""
    usage = event.get("usage") or {}
    rename(usage, "prompt_tokens", "input_tokens")
    rename(usage, "completion_tokens", "output_tokens")


@_add.fault("events")
def ping_object_leaked(events: list[Any], request: Request) -> None:
    """The Messages upstream's ping is passed on as a chunk."""
    events.insert(1, {"type": "ping"})


@_add.fault("wire")
def cut_after_done(wire: Wire, request: Request) -> None:
    """The connection is closed after [DONE], without the last HTTP chunk."""
    wire.ending = "cut"


@_add.fault("wire")
def gzip_without_header(wire: Wire, request: Request) -> None:
    """For a client that accepts gzip, the stream is compressed and Content-Encoding is lost."""
    if "gzip" in request.headers.get("accept-encoding", ""):
        wire.gather()
        wire.rewrite(gzipped)


@_add.fault("task")
def only_text_turns_translated(task: Task, request: Request) -> None:
    """Calls and tool messages are both left out of what the model is given."""
    task.messages = [one for one in task.messages if one.role != "tool" and not one.calls]


@_add.fault("request", "https://github.com/zendev-sh/goai/pull/108")
def schema_keywords_stripped(body: Json, request: Request) -> None:
    """Keywords that the upstream lacks are taken out of each tool's schema."""
    for schema in list(every_object(body.get("tools"))):
        for keyword in ("$schema", "exclusiveMinimum", "default"):
            schema.pop(keyword, None)


@_add.fault("task")
def tools_dropped_after_result(task: Task, request: Request) -> None:
    """In the turn after a tool's result, the model is not shown the tools."""
    if task.messages[-1].role == "tool":
        task.tools = []


@_add.fault("events", "https://github.com/jjang-ai/vmlx/issues/219")
def progress_chunks_before_call(events: list[Any], request: Request) -> None:
    """While a call is built, chunks come with an empty delta and a vendor's flag."""
    if fragments_in(events):
        events[1:1] = [chunk_like(events, {}) | {"tool_call_generating": True} for _ in range(3)]


@_add.fault("events")
def reasoning_under_both_names(events: list[Any], request: Request) -> None:
    """The same reasoning comes as both reasoning and reasoning_content."""
    thought = "Let me think."
    events.insert(1, chunk_like(events, {"reasoning": thought, "reasoning_content": thought}))


@_add.fault("event")
def text_as_in_legacy_completions(event: Json, request: Request) -> None:
    """Text comes in the choice's text member, and not in its delta."""
    for choice in event["choices"]:
        choice["text"] = choice["delta"].pop("content", None) or ""


@_add.fault("output")
def arguments_with_closing_tag(output: Output, request: Request) -> None:
    """The template's closing tag is streamed as the end of the arguments."""
    for call in output.calls:
        call.arguments += ["\n", "</tool_call>"]


@_add.fault("output")
def answer_starts_with_newlines(output: Output, request: Request) -> None:
    """The line breaks after the template's thinking are left before the answer."""
    if output.text:
        output.text.insert(0, "\n\n")
