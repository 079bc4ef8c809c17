"""Faults in Chat Completions, as OpenCode meets them."""

from __future__ import annotations

from typing import Any

from fault_kit import FaultList, has_member, having

from llm_handshake.mock.faults import CHAT
from llm_handshake.mock.faults.members import put
from llm_handshake.mock.generation import (
    CONTEXT_TOKENS,
    Output,
    prompt_tokens,
    tokenize,
)
from llm_handshake.mock.messages import (
    Json,
    Piece,
    Request,
    Wire,
    copied,
    refusal,
    to_json,
)
from llm_handshake.mock.task import Task

from ..chat_edits import choices_in, chunk_like, finish_position, fragments_in, gather, messages_in

_add = FaultList(CHAT)
FAULTS = _add.faults
SOURCES = _add.sources


_add.sets(
    "name-as-object",
    "A function's name is an object.",
    "choices.delta.tool_calls.function.name",
    lambda name: {"name": name},
    source="https://github.com/lidge-jun/opencodex/issues/1824",
)
_add.sets(
    "prompt-tokens-as-string", "In a stream, prompt_tokens is a string.", "usage.prompt_tokens", str
)
_add.sets(
    "completion-details-null",
    "completion_tokens_details is null.",
    "usage.completion_tokens_details",
    None,
)
_add.sets(
    "error-null-on-every-chunk", "Every chunk has an error member that is null.", "error", None
)
_add.sets("chunk-model-null", "A chunk's model is null.", "model", None)
_add.header(
    "stream-labelled-ndjson",
    "A stream of events is labelled application/x-ndjson.",
    "Content-Type",
    "application/x-ndjson",
)
_add.refuses(
    "schema-keyword-rejected",
    lambda body: has_member(body.get("tools"), "$schema"),
    'Invalid JSON payload received. Unknown name "$schema"',
    source="https://github.com/router-for-me/CLIProxyAPI/issues/97",
)
_add.refuses(
    "empty-content-with-calls-rejected",
    lambda body: having(messages_in(body, "assistant"), "content", ""),
    "chat content is empty (2013)",
    source="https://github.com/earendil-works/pi/issues/3365",
)
_add.refuses(
    "tool-message-needs-name",
    lambda body: any("name" not in message for message in messages_in(body, "tool")),
    "function_response.name: Name cannot be empty",
)


@_add.fault("event")
def call_type_blank_in_later_deltas(event: Json, request: Request) -> None:
    """After a call's first delta, its type is an empty string."""
    for fragment in fragments_in([event]):
        fragment.setdefault("type", "")


@_add.fault("output")
def chat_arguments_encoded_twice(output: Output, request: Request) -> None:
    """The arguments are a JSON string that holds the JSON object."""
    for call in output.calls:
        call.arguments = tokenize(to_json("".join(call.arguments)))


@_add.fault("events", "https://github.com/BerriAI/litellm/issues/20480")
def summary_chunk_encoded_twice(events: list[Any], request: Request) -> None:
    """A last delta has each whole call again, with its arguments encoded twice."""
    whole = copied(events)
    gather(whole)
    for call in fragments_in(whole):
        put(call, "function.arguments", to_json)
        events.insert(finish_position(events), chunk_like(events, {"tool_calls": [call]}))


@_add.fault("events")
def closing_fragment_without_function(events: list[Any], request: Request) -> None:
    """A call's last delta has only its index."""
    for fragment in fragments_in(events)[-1:]:
        delta = {"tool_calls": [{"index": fragment["index"]}]}
        events.insert(finish_position(events), chunk_like(events, delta))


@_add.fault("event")
def arguments_under_next_index(event: Json, request: Request) -> None:
    """A call opens at one index, and its arguments come at the next."""
    for fragment in fragments_in([event]):
        if "id" not in fragment:
            fragment["index"] += 1


@_add.fault("event")
def call_as_legacy_function_call(event: Json, request: Request) -> None:
    """A request with tools is answered with the deprecated function_call."""
    for choice in event["choices"]:
        for fragment in choice["delta"].pop("tool_calls", []):
            choice["delta"]["function_call"] = fragment["function"]
        if choice["finish_reason"] == "tool_calls":
            choice["finish_reason"] = "function_call"


@_add.fault("output")
def tool_name_capitalised(output: Output, request: Request) -> None:
    """A gateway gives tool names a capital for its upstream, and does not change them back."""
    for call in output.calls:
        call.name = call.name.capitalize()


@_add.fault("output")
def tool_name_with_leading_space(output: Output, request: Request) -> None:
    """A function's name keeps the space before it."""
    for call in output.calls:
        call.name = f" {call.name}"


@_add.fault("output")
def call_id_is_tool_name(output: Output, request: Request) -> None:
    """A call's id is the function's name."""
    for call in output.calls:
        call.id = call.name


@_add.fault("output")
def answer_ends_as_tool_calls(output: Output, request: Request) -> None:
    """When tools are offered, even a text answer ends with tool_calls."""
    if output.task.tools and output.finish == "stop":
        output.finish = "tool_calls"


@_add.fault("events")
def call_turn_without_finish(events: list[Any], request: Request) -> None:
    """Only a turn with a call lacks its finishing chunk."""
    if fragments_in(events):
        del events[finish_position(events)]


@_add.fault("event")
def null_choice_members_omitted(event: Json, request: Request) -> None:
    """A choice has no finish_reason or logprobs member while they are null."""
    for choice in event["choices"]:
        for member in ("finish_reason", "logprobs"):
            if choice[member] is None:
                del choice[member]


@_add.fault("event")
def finish_reason_null_as_word(event: Json, request: Request) -> None:
    """Chunks before the last have the string "null" as their finish_reason."""
    for choice in event["choices"]:
        choice["finish_reason"] = choice["finish_reason"] or "null"


@_add.fault("event")
def usage_empty_on_other_chunks(event: Json, request: Request) -> None:
    """Chunks before the usage chunk have an empty object as their usage."""
    event["usage"] = event.get("usage") or {}


@_add.fault("events")
def cost_chunk_after_done(events: list[Any], request: Request) -> None:
    """A chunk with the price follows [DONE]."""
    events.append({"choices": [], "cost": "0"})


@_add.fault("output")
def answer_after_result_as_reasoning(output: Output, request: Request) -> None:
    """After a tool's result, the whole answer comes as reasoning_content."""
    if output.task.messages_of("tool"):
        output.reasoning += output.text
        output.text = []


@_add.fault("output")
def blank_content_before_call(output: Output, request: Request) -> None:
    """The template's line breaks before a call come as content."""
    if output.calls:
        output.text = ["\n\n"]


@_add.fault("event")
def empty_delta_as_array(event: Json, request: Request) -> None:
    """An empty delta is written as [], as PHP and Lua do."""
    for choice in event["choices"]:
        choice["delta"] = choice["delta"] or []


@_add.fault("wire")
def stream_with_bom(wire: Wire, request: Request) -> None:
    """A stream starts with a byte order mark."""
    wire.pieces.insert(0, Piece(b"\xef\xbb\xbf"))


@_add.fault("wire")
def done_joined_to_last_chunk(wire: Wire, request: Request) -> None:
    """No blank line comes between the last chunk and [DONE]."""
    last = wire.pieces[-2]
    wire.pieces[-2] = Piece(last.data[:-1], last.pause)


@_add.fault("task")
def limit_counts_against_context(task: Task, request: Request) -> None:
    """A request is refused if its prompt and its token limit together exceed the context."""
    wanted = prompt_tokens(task) + (task.lowest_limit or 0)
    if wanted > CONTEXT_TOKENS:
        raise refusal(
            f"This model's maximum context length is {CONTEXT_TOKENS} tokens. "
            f"However, you requested {wanted} tokens."
        )


@_add.fault("task")
def replayed_calls_dropped(task: Task, request: Request) -> None:
    """The model is given a tool's result, but not the call that it made."""
    for message in task.messages:
        message.calls = []


@_add.fault("output")
def arguments_by_character(output: Output, request: Request) -> None:
    """The arguments come one character at a time."""
    for call in output.calls:
        call.arguments = list("".join(call.arguments))


@_add.fault("output")
def arguments_keep_envelope(output: Output, request: Request) -> None:
    """The arguments are the model's whole call: an object with a name and arguments."""
    for call in output.calls:
        call.arguments = [f'{{"name":"{call.name}","arguments":', *call.arguments, "}"]


@_add.fault("event")
def blank_call_on_text_deltas(event: Json, request: Request) -> None:
    """Each piece of text comes with a call whose members are all empty."""
    blank = {"index": 0, "id": "", "type": "function", "function": {"name": "", "arguments": ""}}
    for choice in event["choices"]:
        if choice["delta"].get("content"):
            choice["delta"]["tool_calls"] = [blank]


@_add.fault("events")
def whole_message_on_finishing_chunk(events: list[Any], request: Request) -> None:
    """The finishing chunk has the whole text in a message, beside its empty delta."""
    text = "".join(choice["delta"].get("content") or "" for choice in choices_in(events))
    message = {"role": "assistant", "content": text}
    put(events[finish_position(events)], "choices.message", message)


@_add.fault("wire")
def body_ends_with_connection(wire: Wire, request: Request) -> None:
    """A stream has neither chunks nor a length, and ends when the connection closes."""
    head = b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
    wire.pieces.insert(0, Piece(head, wire.pause))
    wire.raw = True
    wire.ending = "cut"
