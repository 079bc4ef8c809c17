"""Faults in the Messages API, as Claude Code meets them."""

from __future__ import annotations

import json
import re

from fault_kit import FaultList, has_member, having, is_type, positions, rename

from llm_handshake.mock.faults import MESSAGES
from llm_handshake.mock.faults.members import put
from llm_handshake.mock.generation import (
    Output,
    tokenize,
)
from llm_handshake.mock.messages import (
    ABSENT,
    Json,
    Piece,
    Request,
    Wire,
    copied,
    refusal,
    to_json,
)
from llm_handshake.mock.task import Message, Task
from llm_handshake.wire.jsontext import every_object

from ..messages_edits import block_events, blocks_of, call_blocks, deltas_of, kind_of, set_blocks

_add = FaultList(MESSAGES)
FAULTS = _add.faults
SOURCES = _add.sources

_START = "content_block_start"


def _results(body: Json) -> list[Json]:
    return having(list(every_object(body.get("messages"))), "type", "tool_result")


_add.repeats(
    "message-start-repeated",
    "message_start is sent twice.",
    "message_start",
    source="https://github.com/BerriAI/litellm/pull/33859",
)
_add.sets("message-start-without-usage", "message_start has no usage.", "message.usage", ABSENT)
_add.sets("delta-usage-null", "The usage of message_delta is null.", "usage", None, "message_delta")
_add.sets(
    "input-tokens-as-string",
    "In message_delta, input_tokens is a string.",
    "usage.input_tokens",
    str,
)
_add.sets(
    "start-content-null", "The message starts with null as its content.", "message.content", None
)
_add.sets(
    "message-id-from-upstream",
    "The message has the id of the Responses upstream.",
    "message.id",
    lambda old: old.replace("msg_", "resp_"),
    source="https://github.com/farion1231/cc-switch/issues/6758",
)
_add.sets("message-id-constant", "Every message has the same id.", "message.id", "msg_1")
_add.replaces(
    "blank-line-after-event-line",
    "A proxy ends every line with a blank one, which parts each name from its data.",
    b"\ndata: ",
    b"\n\ndata: ",
)
_add.replaces(
    "ping-without-data", "A ping has an empty data field.", b'data: {"type":"ping"}', b"data: "
)
_add.refuses(
    "defer-loading-rejected",
    lambda body: has_member(body.get("tools"), "defer_loading"),
    "tools.0.custom.defer_loading: Extra inputs are not permitted",
    source="https://github.com/anthropics/claude-code/issues/31033",
)
_add.refuses(
    "system-array-unprocessable",
    lambda body: isinstance(body.get("system"), list),
    "body.system: Input should be a valid string",
    422,
)
_add.refuses(
    "messages-exclusive-minimum-rejected",
    lambda body: has_member(body.get("tools"), "exclusiveMinimum"),
    'Invalid JSON payload received. Unknown name "exclusiveMinimum"',
    source="https://github.com/lbjlaq/Antigravity-Manager/issues/61",
)
_add.refuses(
    "is-error-rejected",
    lambda body: any("is_error" in result for result in _results(body)),
    "Unknown parameter: 'messages[3].is_error'",
)
_add.refuses(
    "thinking-display-rejected",
    lambda body: has_member(body.get("thinking"), "display"),
    "thinking.adaptive.display: Extra inputs are not permitted",
)
_add.refuses(
    "string-tool-result-crash",
    lambda body: any(isinstance(result.get("content"), str) for result in _results(body)),
    "'str' object has no attribute 'get'",
    500,
)
_add.sets(
    "stop-sequence-member-missing",
    "message_delta has no stop_sequence member.",
    "delta.stop_sequence",
    ABSENT,
    "message_delta",
)
_add.sets(
    "start-stop-reason-blank",
    "The message starts with an empty string as its stop reason.",
    "message.stop_reason",
    "",
)


@_add.fault("event")
def start_message_not_nested(event: Json, request: Request) -> None:
    """message_start has the message's members at its top level."""
    if is_type(event, "message_start"):
        event.update(event.pop("message"), type="message_start")


@_add.fault("event")
def stop_reason_beside_delta(event: Json, request: Request) -> None:
    """message_delta has its stop reason at the top level, and no delta."""
    if is_type(event, "message_delta"):
        event.update(event.pop("delta"))


@_add.fault("events", "https://github.com/Oaklight/argo-proxy/issues/114")
def usage_in_second_message_delta(events: list[Json], request: Request) -> None:
    """One message_delta has the stop reason, and the next has the usage."""
    events.insert(-1, {"type": "message_delta", "delta": {}, "usage": events[-2].pop("usage")})


@_add.fault("output", "https://github.com/router-for-me/CLIProxyAPI/pull/1579")
def tool_name_lower_case(output: Output, request: Request) -> None:
    """A tool's name comes back in lower case."""
    for call in output.calls:
        call.name = call.name.lower()


@_add.fault("events", "https://github.com/router-for-me/CLIProxyAPI/pull/1579")
def call_started_again_without_name(events: list[Json], request: Request) -> None:
    """A call's block is started a second time, with an empty name."""
    for position in reversed(positions(events, _START)):
        if call_blocks(events[position]):
            again = copied(events[position])
            again["content_block"]["name"] = ""
            events.insert(position + 1, again)


@_add.fault("events")
def partial_json_as_object(events: list[Json], request: Request) -> None:
    """A call's input comes in one delta, as an object and not as text."""
    blocks = blocks_of(events)
    for block in blocks:
        pieces = [delta["partial_json"] for delta in deltas_of(block, "input_json_delta")]
        if pieces:
            block[1]["delta"]["partial_json"] = json.loads("".join(pieces) or "{}")
            del block[2:-1]
    set_blocks(events, blocks)


@_add.fault("output")
def input_encoded_twice(output: Output, request: Request) -> None:
    """A call's input is a JSON string that holds the JSON object."""
    for call in output.calls:
        call.arguments = tokenize(to_json("".join(call.arguments)))


@_add.fault("event")
def input_as_text_deltas(event: Json, request: Request) -> None:
    """A call's input comes as text_delta events."""
    for delta in deltas_of([event], "input_json_delta"):
        delta["type"] = "text_delta"
        rename(delta, "partial_json", "text")


@_add.fault("events")
def block_for_each_text_delta(events: list[Json], request: Request) -> None:
    """Each piece of the text is a block of its own."""
    blocks = []
    for block in blocks_of(events):
        pieces = [
            block_events({"type": "text", "text": ""}, one)
            for one in deltas_of(block, "text_delta")
        ]
        blocks += pieces or [block]
    set_blocks(events, blocks)


@_add.fault("events")
def first_token_in_block_start(events: list[Json], request: Request) -> None:
    """The first piece of the text is in the block's start, and in no delta."""
    blocks = blocks_of(events)
    for block in blocks:
        if kind_of(block) == "text":
            block[0]["content_block"]["text"] = block.pop(1)["delta"]["text"]
    set_blocks(events, blocks)


@_add.fault("event")
def block_indexes_skip(event: Json, request: Request) -> None:
    """Blocks are numbered 0, 2, 4 and so on."""
    put(event, "index", lambda index: 2 * index)


@_add.fault("events")
def reasoning_block_type(events: list[Json], request: Request) -> None:
    """The thinking comes whole, in a block of the type reasoning."""
    blocks = blocks_of(events)
    for block in blocks:
        if kind_of(block) == "thinking":
            block[:] = block_events({"type": "reasoning", "text": "Let me think."})
    set_blocks(events, blocks)


@_add.fault("output")
def messages_answer_as_thinking(output: Output, request: Request) -> None:
    """The end of the thinking is missed, so the answer is a part of it."""
    output.reasoning += output.text
    output.text = []


@_add.fault("wire", "https://github.com/envoyproxy/ai-gateway/issues/2463")
def messages_no_space_after_colon(wire: Wire, request: Request) -> None:
    """There is no space after event: or data:."""
    wire.rewrite(lambda data: re.sub(rb"(?m)^(event|data): ", rb"\1:", data))


@_add.fault("wire")
def message_stop_unterminated(wire: Wire, request: Request) -> None:
    """The last event has no line break after it."""
    last = wire.pieces.pop()
    wire.pieces.append(Piece(last.data.rstrip(), last.pause))


@_add.fault("request", "https://github.com/anthropics/claude-code/issues/21612")
def beta_header_rejected(body: Json, request: Request) -> None:
    """Any anthropic-beta header is refused."""
    if request.headers.get("anthropic-beta"):
        raise refusal("invalid beta flag")


@_add.fault("task")
def system_turns_moved_first(task: Task, request: Request) -> None:
    """The system prompt and every system turn are joined at the start."""
    texts = [message.text for message in task.messages_of("system")]
    if texts:
        others = [message for message in task.messages if message.role != "system"]
        task.messages = [Message("system", texts), *others]


@_add.fault("event")
def tool_use_id_as_number(event: Json, request: Request) -> None:
    """In a stream, a call's id is a number."""
    for call in call_blocks(event):
        call["id"] = event["index"] + 1


@_add.fault("events")
def ping_before_message_start(events: list[Json], request: Request) -> None:
    """The stream opens with a ping."""
    events[0], events[1] = events[1], events[0]
