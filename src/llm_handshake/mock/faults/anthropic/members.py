"""Faults in the members of a message. Most have a plain form and a streamed one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...messages import ABSENT, Json, Request
from .. import MESSAGES, add, fault, in_a_stream
from ..members import objects, put
from ..rows import Rows

_rows = Rows(__name__, MESSAGES)
_TEXT = ("messages-text", "messages-stream")
_TOOLS = ("messages-tools", "messages-tool-stream")
_STOP = ("messages-stop", "messages-stop-stream")


def _both(
    name: str,
    codes: str,
    probes: tuple[str, str],
    places: tuple[str, str],
    change: Callable[[Json], object],
    summary: str,
) -> None:
    """Declares two faults, `messages-NAME` and `messages-stream-NAME`.

    `probes` and `places` are pairs: plain, then streamed. A place is the member of the reply, or of
    an event, that `change` gets. "" is the reply itself.
    """
    plain_place, stream_place = places

    def edit_body(body: Json, request: Request) -> None:
        holders = objects(body[plain_place]) if plain_place else [body]
        for holder in holders:
            change(holder)

    def edit_event(event: Json, request: Request) -> None:
        if stream_place in event:
            change(event[stream_place])

    add(__name__, f"messages-{name}", summary, "body", MESSAGES, codes, probes[0], edit_body)
    stream_name = f"messages-stream-{name}"
    stream_summary = in_a_stream(summary)
    add(__name__, stream_name, stream_summary, "event", MESSAGES, codes, probes[1], edit_event)


_HEAD = ("", "message")
_ENDING = ("", "delta")
_BLOCK = ("content", "content_block")


def _sets(member: str, value: Any, only: str = "") -> Callable[[Json], None]:
    """Sets the member where it is there. With `only`, in blocks of that type."""

    def change(holder: Json) -> None:
        if member in holder and only in ("", holder.get("type")):
            put(holder, member, value)

    return change


def _without_type_and_role(message: Json) -> None:
    del message["type"], message["role"]


def _as_end_turn(ending: Json) -> None:
    if ending.get("stop_reason") == "stop_sequence":
        ending.update(stop_reason="end_turn", stop_sequence=None)


def _renames_reason(**words: str) -> Callable[[Json], None]:
    return _sets("stop_reason", lambda word: words.get(word, word))


_both(
    "type-and-role-missing",
    "messages_type_or_role",
    _TEXT,
    _HEAD,
    _without_type_and_role,
    "The message has neither type nor role.",
)
_both(
    "id-missing",
    "messages_member_missing",
    _TEXT,
    _HEAD,
    _sets("id", ABSENT),
    "The message has no id.",
)
_both(
    "stop-reason-null",
    "messages_stop_reason_missing",
    _TEXT,
    _ENDING,
    _sets("stop_reason", None),
    "The stop reason is null.",
)
_both(
    "openai-stop-reason",
    "messages_stop_reason_foreign",
    _TEXT,
    _ENDING,
    _renames_reason(end_turn="stop", max_tokens="length", tool_use="tool_calls"),
    "The stop reason is OpenAI's finish reason.",
)
_both(
    "stop-reason-unknown",
    "messages_stop_reason_unknown",
    _TEXT,
    _ENDING,
    _renames_reason(end_turn="eos"),
    'The stop reason is "eos".',
)
_both(
    "call-ends-as-end-turn",
    "tool_finish_reason",
    _TOOLS,
    _ENDING,
    _renames_reason(tool_use="end_turn"),
    "A turn with a call, even a forced one, ends with end_turn.",
)
_both(
    "stop-sequence-as-end-turn",
    "messages_stop_sequence_unreported",
    _STOP,
    _ENDING,
    _as_end_turn,
    "A matched stop sequence is reported as end_turn.",
)
_both(
    "stop-sequence-null",
    "messages_stop_sequence_unreported",
    _STOP,
    _ENDING,
    _sets("stop_sequence", None),
    "The stop sequence that matched is not named.",
)
_both(
    "openai-block-type",
    "messages_block_unreadable",
    _TEXT,
    _BLOCK,
    _sets("type", "output_text", only="text"),
    "A text block has the type output_text.",
)
_both(
    "tool-id-bad-characters",
    "messages_tool_id_characters",
    _TOOLS,
    _BLOCK,
    _sets("id", lambda given: f"functions.{given}:0"),
    "Tool ids have dots and colons.",
)

_rows.plain(
    "messages-content-as-string",
    "messages_content_missing",
    "messages-text",
    "content",
    "Hello",
    "The content is a string.",
)
_rows.plain(
    "messages-input-as-string",
    "tool_arguments",
    "messages-tools",
    "content.input",
    '{"value": 7}',
    "A call's input is JSON in a string.",
)


@fault("body", "tool_id_repeated", "messages-tools", MESSAGES)
def messages_tool_use_duplicated(body: Json, request: Request) -> None:
    """A plain reply has each call twice."""
    body["content"] += [block for block in body["content"] if block["type"] == "tool_use"]


@fault("body", "messages_cut_content_null", "messages-tool-result", MESSAGES)
def messages_cut_content_null(body: Json, request: Request) -> None:
    """A reply that ends after one token has null content."""
    if body["stop_reason"] == "max_tokens" and body["usage"]["output_tokens"] == 1:
        body["content"] = None
