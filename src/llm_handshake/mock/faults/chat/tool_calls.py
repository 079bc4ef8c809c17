"""Faults in the members of a chat tool call."""

from __future__ import annotations

import json

from ...generation import Output
from ...messages import ABSENT, Json, Request
from .. import fault
from ..rows import Rows
from .parts import choices, messages, opened_calls

_rows = Rows(__name__)
_CALL = "choices.message.tool_calls"


def _parsed(arguments: str) -> object:
    if not arguments.endswith("}"):  # the token limit cut them off
        return {}
    return json.loads(arguments)


_rows.plain(
    "plain-tool-type-missing",
    "tool_type_missing",
    "tools",
    f"{_CALL}.type",
    ABSENT,
    "A call in a plain reply has no type.",
)
_rows.plain(
    "tool-calls-lost",
    "tool_calls_lost",
    "tools",
    _CALL,
    ABSENT,
    "A plain reply ends as a tool call, and has none.",
)
_rows.plain(
    "arguments-as-object",
    "tool_arguments_not_string",
    "tools",
    f"{_CALL}.function.arguments",
    _parsed,
    "The arguments are an object, not a string of JSON.",
)


@fault("body", "", "chat")
@fault("event", "", "stream", name="stream-empty-tool-calls-array")
def empty_tool_calls_array(reply: Json, request: Request) -> None:
    """Text comes with an empty tool_calls array."""
    for message in messages(reply):
        message.setdefault("tool_calls", [])


@fault("body", "", "tools tool-result")
@fault("event", "", "tool-stream", name="stream-extra-content-on-tool-call")
def extra_content_on_tool_call(reply: Json, request: Request) -> None:
    """A call carries a vendor's extra_content."""
    for call in opened_calls(reply):
        call["extra_content"] = {"vendor": {"thought_signature": "c2lnbmVk"}}


@fault("body", "tool_finish_reason", "tools")
def tool_finish_reason_legacy(body: Json, request: Request) -> None:
    """A turn with tool calls ends with the old function_call."""
    for choice in choices(body):
        if choice.get("finish_reason") == "tool_calls":
            choice["finish_reason"] = "function_call"


@fault("output", "output_discarded", "tool-choice-required")
def unparsed_call_discarded(output: Output, request: Request) -> None:
    """A required call that the server cannot parse is left out, and the turn ends as a call."""
    if output.task.tool_choice == "required":
        output.calls = []
