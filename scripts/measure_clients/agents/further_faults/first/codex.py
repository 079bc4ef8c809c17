"""Faults in the Responses API, as Codex meets them."""

from __future__ import annotations

from typing import Any

from fault_kit import FaultList, has_member, having, is_type

from llm_handshake.mock.faults import RESPONSES
from llm_handshake.mock.faults.members import put
from llm_handshake.mock.faults.responses.event_edits import renumber
from llm_handshake.mock.generation import (
    Output,
)
from llm_handshake.mock.messages import (
    ABSENT,
    Json,
    Piece,
    Request,
    Wire,
    refusal,
)
from llm_handshake.mock.task import Message, Task

from ..responses_edits import insert_item, items_in, message_item

_add = FaultList(RESPONSES)
FAULTS = _add.faults
SOURCES = _add.sources

_ITEM_DONE = "response.output_item.done"


_add.sets(
    "output-details-empty",
    "output_tokens_details has no reasoning_tokens.",
    "response.usage.output_tokens_details",
    {},
    source="https://github.com/BigPizzaV3/CodexPlusPlus/pull/1908",
)
_add.sets(
    "usage-three-zeros",
    "The usage is three zeros, with no details.",
    "response.usage",
    {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0},
    "response.completed",
)
_add.sets(
    "created-at-as-date",
    "created_at is a date in a string.",
    "response.created_at",
    "2026-01-01T00:00:00Z",
)
_add.sets("response-status-missing", "The response has no status.", "response.status", ABSENT)
_add.sets(
    "response-object-from-chat",
    "The response's object member is chat.completion.",
    "response.object",
    "chat.completion",
)
_add.sets(
    "finished-call-id-blank",
    "A call is added with its call_id, and finished with an empty one.",
    "item.call_id",
    lambda _: "",
    _ITEM_DONE,
    source="https://github.com/farion1231/cc-switch/issues/4671",
)
_add.sets(
    "finished-call-name-blank",
    "A call is added with its name, and finished with an empty one.",
    "item.name",
    lambda _: "",
    _ITEM_DONE,
    source="https://github.com/BigPizzaV3/CodexPlusPlus/issues/614",
)
_add.sets(
    "finished-call-arguments-blank",
    "The arguments are streamed, and the finished item has none.",
    "item.arguments",
    lambda _: "",
    _ITEM_DONE,
)
_add.sets(
    "finished-annotations-null",
    "A finished message's annotations are null.",
    "item.content.annotations",
    None,
)
_add.sets("sequence-number-always-zero", "Every event has sequence_number 0.", "sequence_number", 0)
_add.sets(
    "completed-output-null",
    "The completed response has null as its output.",
    "response.output",
    None,
    "response.completed",
)
_add.sets(
    "response-error-blank",
    "A good response has an error object with empty members.",
    "response.error",
    {"code": "", "message": ""},
)
_add.sets(
    "completed-named-done",
    "The last event is response.done, as in the Realtime API.",
    "type",
    "response.done",
    "response.completed",
)
_add.sets(
    "text-delta-old-name",
    "Text deltas have the type response.text.delta.",
    "type",
    "response.text.delta",
    "response.output_text.delta",
)
_add.repeats("created-repeated", "response.created is sent twice.", "response.created")
_add.repeats("item-added-repeated", "Each item is added twice.", "response.output_item.added")
_add.replaces(
    "responses-crlf",
    "A stream's lines end in CRLF.",
    b"\n",
    b"\r\n",
    source="https://github.com/envoyproxy/ai-gateway/issues/2463",
)
_add.replaces(
    "responses-comment-lines",
    "A comment follows every event.",
    b"\n\n",
    b"\n\n: keep-alive\n\n",
    source="https://github.com/theopenco/llmgateway/pull/2334",
)
_add.refuses(
    "responses-cache-key-rejected",
    lambda body: "prompt_cache_key" in body,
    "Validation: Unsupported parameter(s): prompt_cache_key",
    source="https://github.com/Stack-Cairn/LiveAgent/issues/435",
)
_add.refuses(
    "reasoning-summary-rejected",
    lambda body: has_member(body.get("reasoning"), "summary"),
    "reasoning.summary is not supported with this model",
    source="https://github.com/Neroued/ninfer/pull/45",
)
_add.refuses(
    "input-ids-looked-up",
    lambda body: any("id" in call for call in having(body.get("input"), "type", "function_call")),
    "Item not found. Items are not persisted when `store` is set to false",
    404,
)


@_add.fault("event")
def call_id_only_as_item_id(event: Json, request: Request) -> None:
    """A call has no call_id, and the item's id stands for it."""
    for call in items_in(event, "function_call"):
        del call["call_id"]


@_add.fault("event", "https://github.com/earendil-works/pi/issues/9057")
def call_item_without_id(event: Json, request: Request) -> None:
    """A call has a call_id and no item id."""
    for call in items_in(event, "function_call"):
        del call["id"]


@_add.fault("event", "https://github.com/router-for-me/CLIProxyAPI/issues/3199")
def done_events_without_text(event: Json, request: Request) -> None:
    """The text comes in deltas, and is empty in every done event."""
    if is_type(event, "*.done"):
        for path in ("text", "part.text", "item.content.text"):
            put(event, path, lambda _: "")


@_add.fault("event", "https://github.com/BerriAI/litellm/issues/25848")
def optional_message_members_null(event: Json, request: Request) -> None:
    """A message's phase and its parts' logprobs are null."""
    for message in items_in(event, "message"):
        message["phase"] = None
        put(message, "content.logprobs", None)


@_add.fault("events")
def output_only_in_completed(events: list[Json], request: Request) -> None:
    """A whole reply is wrapped as a stream: response.created, then response.completed."""
    del events[1:-1]
    renumber(events)


@_add.fault("events")
def empty_message_before_call(events: list[Json], request: Request) -> None:
    """A turn with a call starts with a message that has no text."""
    if items_in(events[-1], "function_call"):
        insert_item(events, message_item(""), 0)


@_add.fault("output")
def responses_arguments_between_newlines(output: Output, request: Request) -> None:
    """The arguments keep the template's line breaks around them."""
    for call in output.calls:
        call.arguments = ["\n", *call.arguments, "\n"]


@_add.fault("output")
def responses_call_id_from_template(output: Output, request: Request) -> None:
    """A call's id has the form functions.NAME:0."""
    for index, call in enumerate(output.calls):
        call.id = f"functions.{call.name}:{index}"


@_add.fault("wire")
def completed_unterminated(wire: Wire, request: Request) -> None:
    """The last event has no blank line after it."""
    last = wire.pieces.pop()
    wire.pieces.append(Piece(last.data[:-1], last.pause))


@_add.fault("request", "https://github.com/earendil-works/pi/issues/6023")
def own_reasoning_item_rejected(body: Json, request: Request) -> None:
    """The model thinks, and a reasoning item that is sent back is refused."""
    request.thinking = 8
    if having(body.get("input"), "type", "reasoning"):
        raise refusal("Unsupported content type")


@_add.fault("task")
def only_message_items_translated(task: Task, request: Request) -> None:
    """Calls and their outputs are both left out of what the model is given."""
    task.messages = [one for one in task.messages if one.role != "tool" and not one.calls]


@_add.fault("task")
def developer_messages_joined(task: Task, request: Request) -> None:
    """All developer messages are joined into one system message."""
    texts = [message.text for message in task.messages_of("developer")]
    if texts:
        others = [message for message in task.messages if message.role != "developer"]
        task.messages = [Message("system", texts), *others]


@_add.fault("request", "https://github.com/Neroued/ninfer/pull/45")
def web_search_tool_dropped(body: Json, request: Request) -> None:
    """The web_search tool is accepted, and never shown to the model."""
    for tool in having(body.get("tools"), "type", "web_search"):
        body["tools"].remove(tool)


@_add.fault("events")
def responses_ping_as_text(events: list[Any], request: Request) -> None:
    """A keep-alive event has a bare word as its data."""
    events.insert(2, "ping")


@_add.fault("output")
def responses_name_with_channel(output: Output, request: Request) -> None:
    """A function's name keeps the template's channel marker."""
    for call in output.calls:
        call.name += "<|channel|>commentary"
