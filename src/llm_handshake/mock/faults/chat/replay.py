"""Faults in the turn after a call, when the client sends the model's message back."""

from __future__ import annotations

import re

from ...messages import Json, Reply, Request, refusal
from .. import fault
from ..members import objects
from ..rows import Rows
from .parts import history, messages, opened_calls

_rows = Rows(__name__)


def _sent_back(body: Json) -> list[Json]:
    """The request's earlier messages that have tool calls."""
    return [message for message in history(body, "assistant") if message.get("tool_calls")]


def _has_null_content(body: Json) -> bool:
    return any(message.get("content", "") is None for message in _sent_back(body))


def _omits_content(body: Json) -> bool:
    return any("content" not in message for message in _sent_back(body))


def _has_foreign_id(body: Json) -> bool:
    sent_calls = [call for message in _sent_back(body) for call in objects(message["tool_calls"])]
    return not all(re.fullmatch(r"[A-Za-z0-9]{9}", str(call.get("id"))) for call in sent_calls)


_rows.refuses(
    "tool-role-rejected",
    "tool_history_rejected",
    "tool-result",
    lambda body: history(body, "tool"),
    "Unknown role: tool",
)
_rows.refuses(
    "assistant-null-content-rejected",
    "null_content_rejected",
    "tool-result",
    _has_null_content,
    "content must be a string, not null",
)
_rows.refuses(
    "assistant-omitted-content-rejected",
    "omitted_content_rejected",
    "tool-result",
    _omits_content,
    "Field required: content",
)
_rows.refuses(
    "tool-id-format-enforced",
    "tool_id_format_rejected",
    "tool-result",
    _has_foreign_id,
    "A tool call id must be nine letters or digits",
)


def _add_reasoning(reply: Reply, request: Request) -> None:
    if request.switches_thinking_off:
        return
    for message in messages(reply.events or reply.body)[:1]:
        message["reasoning_content"] = "A tool will help here."


def _checked_messages(request: Request) -> list[Json]:
    """Servers that want their own members back check them only when a tool's result is last."""
    sent = objects(request.body.get("messages"))
    if sent and sent[-1].get("role") == "tool":
        return _sent_back(request.body)
    return []


@fault("reply", "vendor_fields_required", "tool-result")
def thought_signature_required(reply: Reply, request: Request) -> None:
    """The turn after a call is refused unless the call's signature is sent back."""
    for call in opened_calls(reply.events or reply.body):
        call["extra_content"] = {"vendor": {"thought_signature": "c2lnbmVk"}}
    for message in _checked_messages(request):
        if "extra_content" not in message["tool_calls"][0]:
            raise refusal("No thought_signature.")


@fault("reply", "vendor_fields_required reasoning_name_unread", "tool-result thinking-replay")
def reasoning_replay_required(reply: Reply, request: Request) -> None:
    """The turn after a call is refused unless its reasoning_content is sent back."""
    _add_reasoning(reply, request)
    for message in _checked_messages(request):
        if "reasoning_content" not in message:
            raise refusal("No reasoning_content.")


@fault("reply", "own_reply_rejected", "tool-result")
def reasoning_replay_rejected(reply: Reply, request: Request) -> None:
    """Replies have reasoning_content, and a history that has it is refused."""
    _add_reasoning(reply, request)
    for message in _sent_back(request.body):
        if "reasoning_content" in message:
            raise refusal("Unknown field: reasoning_content.")


@fault("reply", "vendor_fields_required", "tool-result")
def reasoning_details_required(reply: Reply, request: Request) -> None:
    """The turn after a call is refused unless its reasoning_details are sent back."""
    for message in messages(reply.events or reply.body)[:1]:
        message["reasoning_details"] = [{"type": "reasoning.encrypted", "data": "c2lnbmVk"}]
    for message in _checked_messages(request):
        if "reasoning_details" not in message:
            raise refusal("No reasoning_details.")
