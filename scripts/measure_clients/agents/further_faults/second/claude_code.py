"""Faults in the Messages API, as Claude Code meets them."""

from __future__ import annotations

import json

from fault_kit import FaultList, has_member, having, is_type, rename

from llm_handshake.mock.faults import MESSAGES
from llm_handshake.mock.generation import (
    Output,
    Usage,
)
from llm_handshake.mock.messages import (
    ABSENT,
    Json,
    Request,
    Wire,
    copied,
    refusal,
)
from llm_handshake.mock.task import Task
from llm_handshake.wire.jsontext import every_object

from ..messages_edits import block_events, blocks_of, call_blocks, deltas_of, kind_of, set_blocks

_add = FaultList(MESSAGES)
FAULTS = _add.faults
SOURCES = _add.sources

_START = "content_block_start"


_add.sets("start-model-missing", "The message has no model.", "message.model", ABSENT)
_add.drops("message-delta-missing", "No message_delta comes before message_stop.", "message_delta")
_add.sets(
    "text-start-without-text",
    "A text block starts with no text member.",
    "content_block.text",
    ABSENT,
)
_add.sets(
    "block-deltas-without-index",
    "A block's deltas have no index.",
    "index",
    ABSENT,
    "content_block_delta",
)
_add.sets(
    "signature-blank",
    "The signature of the thinking is an empty string.",
    "delta.signature",
    lambda _: "",
    source="https://github.com/dwgx/WindsurfAPI/pull/228",
)
_add.sets(
    "end-turn-as-stop-sequence",
    "An ordinary ending is reported as stop_sequence.",
    "delta.stop_reason",
    lambda reason: reason.replace("end_turn", "stop_sequence"),
)
_add.replaces(
    "messages-crlf",
    "A stream's lines end in CRLF.",
    b"\n",
    b"\r\n",
    source="https://github.com/envoyproxy/ai-gateway/issues/2463",
)
_add.header(
    "messages-stream-labelled-text",
    "A stream is labelled text/plain.",
    "Content-Type",
    "text/plain; charset=utf-8",
)
_add.header(
    "messages-stale-content-encoding",
    "Content-Encoding says gzip, but a proxy has already inflated the stream.",
    "Content-Encoding",
    "gzip",
)
_add.refuses(
    "cache-control-rejected",
    lambda body: has_member(body.get("system"), "cache_control"),
    "system.1.cache_control: Extra inputs are not permitted",
)
_add.refuses(
    "output-config-rejected",
    lambda body: "output_config" in body,
    "output_config: Extra inputs are not permitted",
)
_add.refuses(
    "long-user-id-rejected",
    lambda body: any(
        len(str(one.get("user_id"))) > 64 for one in every_object(body.get("metadata"))
    ),
    "Invalid 'user': string too long. Expected a string with maximum length 64",
)


@_add.fault("usage", "https://github.com/Alishahryar1/free-claude-code/issues/209")
def messages_usage_nowhere(usage: Usage, request: Request) -> None:
    """Neither a stream nor a plain reply has any usage."""
    usage.is_reported = False


@_add.fault("event")
def messages_usage_with_chat_names(event: Json, request: Request) -> None:
    """The usage has prompt_tokens and completion_tokens, as in Chat Completions."""
    for holder in list(every_object(event)):
        rename(holder, "input_tokens", "prompt_tokens")
        rename(holder, "output_tokens", "completion_tokens")


@_add.fault("events")
def message_delta_before_block_stop(events: list[Json], request: Request) -> None:
    """The last block stops after message_delta."""
    events[-3], events[-2] = events[-2], events[-3]


@_add.fault("events", "https://github.com/diegosouzapw/OmniRoute/pull/5828")
def whole_ending_repeated(events: list[Json], request: Request) -> None:
    """The last block's stop, message_delta and message_stop all come a second time."""
    events += copied(events[-3:])


@_add.fault("events", "https://github.com/MadAppGang/claudish/issues/141")
def call_block_repeated(events: list[Json], request: Request) -> None:
    """Each call comes in two blocks with the same id."""
    blocks = blocks_of(events)
    set_blocks(events, blocks + [block for block in blocks if kind_of(block) == "tool_use"])


@_add.fault("event")
def start_input_empty_string(event: Json, request: Request) -> None:
    """A call starts with an empty string as its input."""
    for call in call_blocks(event):
        call["input"] = ""


@_add.fault("events")
def input_in_start_and_deltas(events: list[Json], request: Request) -> None:
    """A call's whole input is in its start, and comes again in deltas."""
    for block in blocks_of(events):
        text = "".join(delta["partial_json"] for delta in deltas_of(block, "input_json_delta"))
        for call in call_blocks(block[0]):
            call["input"] = json.loads(text or "{}")


@_add.fault("events")
def partial_json_cumulative(events: list[Json], request: Request) -> None:
    """Each delta has all of a call's input so far."""
    for block in blocks_of(events):
        text = ""
        for delta in deltas_of(block, "input_json_delta"):
            text += delta["partial_json"]
            delta["partial_json"] = text


@_add.fault("event")
def empty_partial_json_omitted(event: Json, request: Request) -> None:
    """Empty strings are left out, so a call's first delta has no partial_json."""
    for delta in deltas_of([event], "input_json_delta"):
        if not delta["partial_json"]:
            del delta["partial_json"]


@_add.fault("events")
def empty_text_block_first(events: list[Json], request: Request) -> None:
    """Every turn starts with a text block that stays empty."""
    set_blocks(events, [block_events({"type": "text", "text": ""}), *blocks_of(events)])


@_add.fault("events")
def empty_text_block_last(events: list[Json], request: Request) -> None:
    """Every turn ends with a text block that stays empty."""
    set_blocks(events, [*blocks_of(events), block_events({"type": "text", "text": ""})])


@_add.fault("events")
def thinking_block_last(events: list[Json], request: Request) -> None:
    """The thinking comes after the answer or the call."""
    set_blocks(events, sorted(blocks_of(events), key=lambda block: kind_of(block) == "thinking"))


@_add.fault("output", "https://github.com/jasonxu114514/opencode2api/pull/27")
def answer_ends_as_tool_use(output: Output, request: Request) -> None:
    """When tools are offered, even a text answer ends with tool_use."""
    if output.task.tools and output.finish == "stop":
        output.finish = "tool_calls"


@_add.fault("output", "https://github.com/jasonxu114514/opencode2api/pull/27")
def call_block_lost(output: Output, request: Request) -> None:
    """The turn ends with tool_use, and its call is lost in translation."""
    output.calls = []


@_add.fault("wire")
def open_after_message_stop(wire: Wire, request: Request) -> None:
    """The body does not end after message_stop."""
    wire.ending = "hang"


@_add.fault("wire")
def cut_after_message_stop(wire: Wire, request: Request) -> None:
    """The connection is closed after message_stop, without the last HTTP chunk."""
    wire.ending = "cut"


@_add.fault("request")
def query_string_not_routed(body: Json, request: Request) -> None:
    """The router compares the whole target, so a path with a query is not found."""
    if "?" in request.path:
        raise refusal("Not found", 404)


@_add.fault("task", "https://github.com/TriDefender/zcode-api/pull/23")
def tool_history_lost(task: Task, request: Request) -> None:
    """tool_use and tool_result blocks are both left out of what the model is given."""
    task.messages = [one for one in task.messages if one.role != "tool" and not one.calls]


@_add.fault("request")
def thinking_member_ignored(body: Json, request: Request) -> None:
    """thinking is accepted, and the model never thinks."""
    body.pop("thinking", None)


@_add.fault("request")
def deferred_tools_dropped(body: Json, request: Request) -> None:
    """A tool with defer_loading is never shown to the model."""
    for tool in having(body.get("tools"), "defer_loading", True):
        body["tools"].remove(tool)


@_add.fault("events", "https://github.com/BerriAI/litellm/issues/24176")
def usage_on_message_stop(events: list[Json], request: Request) -> None:
    """message_stop has the usage too."""
    events[-1]["usage"] = copied(events[-2]["usage"])


@_add.fault("events")
def chat_usage_chunk_leaked(events: list[Json], request: Request) -> None:
    """The upstream's last Chat Completions chunk is passed on as it is."""
    events.insert(-1, {"object": "chat.completion.chunk", "choices": []})


@_add.fault("event")
def unused_block_members_null(event: Json, request: Request) -> None:
    """All blocks and deltas share one structure, so the members of other types are null."""
    if is_type(event, _START):
        event["content_block"] = (
            dict.fromkeys(("text", "id", "name", "input")) | event["content_block"]
        )
    if is_type(event, "content_block_delta"):
        event["delta"] = dict.fromkeys(("text", "partial_json", "thinking")) | event["delta"]


@_add.fault("output")
def blank_text_before_call(output: Output, request: Request) -> None:
    """The template's line breaks before a call come as a text block."""
    if output.calls:
        output.text = ["\n\n"]
