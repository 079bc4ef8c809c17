"""Faults in a response object, and in what the Responses API does with a request."""

from __future__ import annotations

from collections.abc import Callable

from ..generation import Output
from ..messages import Json, Request
from . import fault
from .edits import objects, rewrite_arguments
from .rows import ABSENT, Rows, put

ROUTE = "/responses"
_TEXT, _TOOLS, _HISTORY = "responses-text", "responses-tools", "responses-history"
_rows, _stored = Rows(__name__, ROUTE), Rows(__name__, "/responses/resp_*")


def _has_item(member: str, value: str) -> Callable[[Json], bool]:
    return lambda body: any(item.get(member) == value for item in objects(body.get("input")))


_rows.refuses(
    "responses-route-absent",
    "responses_absent extension_route_absent",
    "responses route-responses",
    lambda body: True,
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
    _HISTORY,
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
    "responses-tools-rejected",
    "responses_tools_rejected",
    _TOOLS,
    lambda body: body.get("tool_choice"),
    "Only automatic choice is possible",
)
_rows.refuses(
    "responses-format-rejected",
    "responses_format_rejected",
    "responses-json",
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
    lambda body: True,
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
    "responses-schema-ignored",
    "response_format_ignored",
    "responses-json",
    "text",
    "text.format is accepted and ignored.",
)
_rows.ignores(
    "responses-limit-ignored",
    "token_limit_ignored",
    "responses-limit",
    "max_output_tokens",
    "max_output_tokens is accepted and ignored.",
)
_rows.ignores(
    "responses-store-ignored", "response_store_ignored", _TEXT, "store", "Every response is stored."
)

_rows.plain(
    "response-output-missing",
    "response_output_missing",
    _TEXT,
    "output",
    ABSENT,
    "A response has no output.",
)
_rows.plain(
    "response-required-fields-missing",
    "response_settings_missing",
    _TEXT,
    "tools",
    ABSENT,
    "A response has no tools member.",
)
_rows.plain(
    "response-nulls-omitted",
    "response_nulls_omitted",
    _TEXT,
    "error",
    ABSENT,
    "A null error is left out.",
)
_rows.plain(
    "item-status-missing",
    "response_item_status_missing",
    _TEXT,
    "output.status",
    None,
    "Output items have a null status.",
)
_rows.plain(
    "annotations-missing",
    "response_annotations_missing",
    _TEXT,
    "output.content.annotations",
    ABSENT,
    "Text parts have no annotations.",
)
_rows.plain(
    "responses-usage-missing",
    "usage_missing input_unproven",
    f"{_TEXT} {_HISTORY}",
    "usage",
    None,
    "A response's usage is null.",
)
_rows.plain(
    "responses-usage-details-missing",
    "response_usage_details_missing",
    _TEXT,
    "usage.output_tokens_details",
    ABSENT,
    "Usage has no output_tokens_details.",
)
_rows.plain(
    "responses-total-wrong",
    "usage_total_wrong",
    _TEXT,
    "usage.total_tokens",
    1,
    "The total is always 1.",
)
_rows.plain(
    "incomplete-reason-nonstandard",
    "response_incomplete_reason",
    _HISTORY,
    "incomplete_details.reason",
    "length",
    "A cut-off response gives length as the reason.",
)
_rows.plain(
    "response-still-in-progress",
    "response_unfinished",
    _TEXT,
    "status",
    "in_progress",
    "A finished response says that it is in progress.",
)
_rows.plain(
    "response-item-still-in-progress",
    "field_contradicts",
    _TEXT,
    "output.status",
    "in_progress",
    "A completed response has an item in progress.",
)
_rows.plain(
    "response-completed-with-error",
    "field_contradicts",
    _TEXT,
    "error",
    {"code": "server_error", "message": "Out of memory."},
    "A completed response has an error.",
)
_rows.plain(
    "response-output-text-empty",
    "field_contradicts",
    _TEXT,
    "output_text",
    "",
    "output_text is empty beside an answer.",
)
_rows.plain(
    "response-id-reused",
    "completion_id_reused responses_previous_rejected",
    "responses-previous",
    "id",
    "resp_1",
    "Every response has the same id.",
)
_rows.plain(
    "response-call-id-missing",
    "tool_id_missing",
    _TOOLS,
    "output.call_id",
    ABSENT,
    "Calls have no call_id.",
)
_rows.plain(
    "response-arguments-as-object",
    "tool_arguments_not_string",
    _TOOLS,
    "output.arguments",
    lambda text: {"value": 7},
    "A call's arguments are an object.",
)
_rows.plain(
    "response-text-lost",
    "text_lost",
    _TEXT,
    "output.content.text",
    "",
    "A response's text is empty.",
)
_rows.plain(
    "response-created-at-fraction",
    "",
    _TEXT,
    "created_at",
    1767225600.5,
    "created_at has a fraction.",
)
_rows.plain(
    "response-unknown-item",
    "response_item_unknown",
    _TEXT,
    "output",
    lambda items: (
        [{"type": "vendor_note"}, *items] if items[-1].get("type") == "message" else items
    ),
    "An answer starts with an item of the vendor's own type.",
)


@fault("body", "", "responses-tools responses-tool-result", ROUTE)
def function_call_without_item_id(body: Json, request: Request) -> None:
    """A function call has its call_id, and not the optional id."""
    for item in objects(body.get("output")):
        if item.get("type") == "function_call":
            item.pop("id", None)


@fault("body", "truncation_unreported", _HISTORY, ROUTE)
def responses_truncation_completed(body: Json, request: Request) -> None:
    """A response that the limit cut off says completed."""
    body.update(status="completed", incomplete_details=None)


@fault("body", "response_cut_item_completed", _HISTORY, ROUTE)
def responses_cut_message_completed(body: Json, request: Request) -> None:
    """The response says incomplete, and the message that was cut off says completed."""
    put(body, "output.status", "completed")


@fault("body", "response_failed", _TEXT, ROUTE)
def response_failed(body: Json, request: Request) -> None:
    """The response fails, and says why."""
    body.update(
        status="failed",
        error={"code": "server_error", "message": "Out of memory."},
        output=[],
        usage=None,
    )


@fault("body", "model_declined", _TEXT, ROUTE)
def response_refusal(body: Json, request: Request) -> None:
    """The model refuses to answer."""
    put(body, "output.content", lambda parts: [{"type": "refusal", "refusal": "No."}])


@fault("request", "history_dropped", _HISTORY, ROUTE)
def responses_history_dropped(body: Json, request: Request) -> None:
    """Messages before the last never reach the model."""
    if _has_item("role", "assistant")(body):
        body["input"] = body["input"][-1:]


@fault("request", "tool_result_dropped", "responses-tool-result", ROUTE)
def responses_tool_result_dropped(body: Json, request: Request) -> None:
    """A function call's output never reaches the model."""
    put(body, "input.output", lambda text: "")


@fault("output", "tool_choice_ignored", _TOOLS, ROUTE)
def responses_tool_choice_ignored(output: Output, request: Request) -> None:
    """A forced call gets words."""
    if output.calls:
        output.calls, output.text = [], ["No", "."]


@fault("output", "tool_arguments", _TOOLS, ROUTE)
def responses_arguments_incomplete(output: Output, request: Request) -> None:
    """A finished call's arguments lack their last character."""
    rewrite_arguments(output, lambda text: text[:-1])
