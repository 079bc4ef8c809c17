"""Members that real servers leave out of a Responses stream, or send as null."""

from __future__ import annotations

from .rows import ABSENT, Rows

_rows = Rows(__name__, "/responses")


def _omits(name: str, code: str, path: str) -> None:
    summary = f"A stream's events have no {path}."
    _rows.streamed(f"stream-{name}-missing", code, "responses-stream", path, ABSENT, summary)


_omits("response-created-at", "field_missing", "response.created_at")
_omits("response-model", "field_missing", "response.model")
_omits("response-error", "response_nulls_omitted", "response.error")
_omits("response-tools", "response_settings_missing", "response.tools")
_omits("usage-details", "response_usage_details_missing", "response.usage.output_tokens_details")
_omits("part-annotations", "response_annotations_missing", "part.annotations")
_omits("content-index", "response_index_missing", "content_index")

_rows.plain(
    "responses-usage-details-null",
    "response_usage_details_missing",
    "responses-text",
    "usage.output_tokens_details",
    None,
    "The details of the output tokens are null.",
)
