"""Responses requests that are refused, and members of them that are ignored."""

from __future__ import annotations

from collections.abc import Callable

from ...fields import optional
from ...messages import Json, Request
from .. import RESPONSES, fault
from ..members import objects
from ..rows import Rows, always

_rows = Rows(__name__, RESPONSES)
_stored = Rows(__name__, "/responses/resp_*")


def _has_item(member: str, value: str) -> Callable[[Json], bool]:
    return lambda body: any(item.get(member) == value for item in objects(body.get("input")))


_rows.refuses(
    "responses-route-absent",
    "responses_absent extension_route_absent",
    "responses route-responses",
    always,
    "Not found",
    404,
)
_rows.refuses(
    "responses-previous-rejected",
    "responses_previous_rejected",
    "responses-previous",
    lambda body: body.get("previous_response_id"),
    "previous_response_id is not supported",
)
_rows.refuses(
    "responses-store-rejected",
    "responses_store_rejected",
    "responses-previous",
    lambda body: body.get("store"),
    "Store must be set to false",
)
_rows.refuses(
    "assistant-history-item-rejected",
    "responses_history_rejected",
    "responses-history",
    _has_item("role", "assistant"),
    "An output message needs id, status and annotations",
)
_rows.refuses(
    "function-call-replay-rejected",
    "responses_tool_history_rejected",
    "responses-tool-result",
    _has_item("type", "function_call"),
    "Unknown input item",
)
_rows.refuses(
    "responses-without-tools",
    "responses_tools_rejected",
    "responses-text responses-tools",
    lambda body: body.get("tools"),
    "Tools are not supported",
)
_rows.refuses(
    "responses-tools-rejected",
    "forced_choice_rejected",
    "responses-text responses-tools",
    lambda body: body.get("tool_choice"),
    "Only automatic choice is possible",
)
_rows.refuses(
    "responses-format-rejected",
    "responses_format_rejected",
    "responses-text responses-json",
    lambda body: body.get("text"),
    "Only plain text is possible",
)
_rows.refuses(
    "gateway-injects-include-usage",
    "request_rejected",
    "responses-stream",
    lambda body: body.get("stream"),
    "Unknown parameter: 'stream_options.include_usage'",
)
_stored.refuses(
    "responses-delete-absent",
    "response_not_deleted",
    "responses-previous",
    always,
    "Method not allowed",
    405,
)

_rows.ignores(
    "previous-response-id-ignored",
    "previous_response_ignored",
    "responses-previous",
    "previous_response_id",
    "previous_response_id is accepted, and the earlier turns are not used.",
)
_rows.ignores(
    "responses-instructions-dropped",
    "instructions_dropped",
    "responses-stream",
    "instructions",
    "The instructions never reach the model.",
)
_rows.ignores(
    "responses-store-ignored",
    "response_store_ignored",
    "responses-text",
    "store",
    "Every response is stored.",
)


@fault("request", "replayed_reasoning_dropped", "responses-thinking-replay", RESPONSES)
def responses_replayed_reasoning_dropped(body: Json, request: Request) -> None:
    """The model thinks when asked, and a reasoning item that is sent back never reaches it."""
    if optional(body, "reasoning", dict, default={}).get("effort") == "low":
        request.thinking = 100
    for item in objects(body.get("input")):
        if item.get("type") == "reasoning":
            item.pop("content", None)
