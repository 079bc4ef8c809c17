"""Faults in a response object."""

from __future__ import annotations

from ...messages import ABSENT, Json, Request
from .. import RESPONSES, fault
from ..members import objects, put
from ..rows import Rows

_TEXT = "responses-text"
_TOOLS = "responses-tools"
_HISTORY = "responses-history"
_rows = Rows(__name__, RESPONSES)


def _with_vendor_item(items: list[Json]) -> list[Json]:
    if items[-1].get("type") != "message":
        return items
    return [{"type": "vendor_note"}, *items]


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
    "responses-usage-details-null",
    "response_usage_details_missing",
    _TEXT,
    "usage.output_tokens_details",
    None,
    "The details of the output tokens are null.",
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
    _with_vendor_item,
    "An answer starts with an item of the vendor's own type.",
)


@fault("body", "", "responses-tools responses-tool-result", RESPONSES)
def function_call_without_item_id(body: Json, request: Request) -> None:
    """A function call has its call_id, and not the optional id."""
    for item in objects(body.get("output")):
        if item.get("type") == "function_call":
            item.pop("id", None)


@fault("body", "response_cut_item_completed", _HISTORY, RESPONSES)
def responses_cut_message_completed(body: Json, request: Request) -> None:
    """The response says incomplete, and the message that was cut off says completed."""
    put(body, "output.status", "completed")


@fault("body", "response_failed", _TEXT, RESPONSES)
def response_failed(body: Json, request: Request) -> None:
    """The response fails, and says why."""
    body.update(
        status="failed",
        error={"code": "server_error", "message": "Out of memory."},
        output=[],
        usage=None,
    )


@fault("body", "model_declined", _TEXT, RESPONSES)
def response_refusal(body: Json, request: Request) -> None:
    """The model refuses to answer."""
    put(body, "output.content", lambda parts: [{"type": "refusal", "refusal": "No."}])
