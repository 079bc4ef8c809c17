"""Faults in the Responses event stream."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...messages import ABSENT, DONE, Json, Reply, Request, Wire, new_id
from .. import RESPONSES, fault
from ..members import objects, put
from .event_edits import EventRows, has_type, move_to_end, renumber

_STREAM = "responses-stream"
_CALLS = "responses-tool-stream"
_rows = EventRows(__name__, RESPONSES)


def _omits(name: str, codes: str, path: str) -> None:
    summary = f"A stream's events have no {path}."
    _rows.streamed(f"stream-{name}-missing", codes, _STREAM, path, ABSENT, summary)


def _new_id(prefix: str) -> Callable[[str], str]:
    return lambda old: new_id(prefix)


_rows.streamed(
    "sequence-number-missing",
    "response_sequence_missing",
    _STREAM,
    "sequence_number",
    ABSENT,
    "Events have no sequence_number.",
)
_rows.streamed(
    "sequence-number-gaps",
    "response_sequence_broken",
    _STREAM,
    "sequence_number",
    lambda number: 2 * number,
    "sequence_number skips values.",
)
_rows.streamed(
    "response-indexes-missing",
    "response_index_missing",
    _STREAM,
    "output_index",
    ABSENT,
    "Events have no output_index.",
)
_rows.streamed(
    "item-id-changes",
    "response_item_id_changes",
    _STREAM,
    "item_id",
    _new_id("msg_"),
    "Each event has a new item_id.",
)
_rows.streamed(
    "output-index-reused",
    "response_index_wrong",
    _CALLS,
    "output_index",
    lambda index: 0,
    "Every item has output_index 0.",
)
_rows.streamed(
    "response-id-changes",
    "response_id_changes",
    _STREAM,
    "response.id",
    _new_id("resp_"),
    "Each lifecycle event has a new response id.",
)
_rows.streamed(
    "response-call-ids-repeated",
    "tool_id_repeated response_item_id_changes",
    _CALLS,
    "response.output.call_id",
    lambda old: "call_0",
    "The final output gives every call the same call_id.",
)
_rows.streamed(
    "response-events-obfuscated", "", _STREAM, "obfuscation", "x7Qp", "Events carry padding."
)

_omits("response-created-at", "field_missing", "response.created_at")
_omits("response-model", "field_missing", "response.model")
_omits("response-error", "response_nulls_omitted", "response.error")
_omits("response-tools", "response_settings_missing", "response.tools")
_omits("usage-details", "response_usage_details_missing", "response.usage.output_tokens_details")
_omits("part-annotations", "response_annotations_missing", "part.annotations")
_omits("content-index", "response_index_missing", "content_index")

_rows.drops(
    "response-created-missing",
    "response_created_missing",
    _STREAM,
    "created in_progress",
    "The stream starts with its first item.",
)
_rows.drops(
    "terminal-event-missing",
    "response_ending_missing",
    _STREAM,
    "completed incomplete",
    "The stream closes after its last item.",
)
_rows.drops(
    "delta-before-item-added",
    "response_item_unannounced",
    _STREAM,
    "output_item.added",
    "Items are never added.",
)
_rows.drops(
    "content-part-added-missing",
    "response_part_unannounced",
    _STREAM,
    "content_part.added",
    "Parts are never added.",
)
_rows.drops(
    "response-item-done-missing",
    "response_item_unclosed",
    _STREAM,
    "output_item.done",
    "Items are never finished.",
)
_rows.drops(
    "response-text-done-missing",
    "response_part_unclosed",
    _STREAM,
    "output_text.done",
    "Text has no done event.",
)
_rows.drops(
    "response-part-done-missing",
    "response_part_unclosed",
    _STREAM,
    "content_part.done",
    "Parts are never done.",
)
_rows.drops(
    "response-text-deltas-missing",
    "response_deltas_differ",
    _STREAM,
    "output_text.delta",
    "Text comes only in the done events.",
)
_rows.drops(
    "response-in-progress-omitted", "", _STREAM, "in_progress", "There is no response.in_progress."
)
_rows.drops(
    "response-arguments-whole",
    "",
    _CALLS,
    "function_call_arguments.delta",
    "Arguments come only when done.",
)

_rows.sets(
    "item-added-without-item",
    "response_item_missing",
    _STREAM,
    "output_item.added",
    "item",
    None,
    "output_item.added has a null item.",
)
_rows.sets(
    "response-created-without-output",
    "field_missing",
    _STREAM,
    "created",
    "response.output",
    ABSENT,
    "The response in response.created has no output.",
)
_rows.sets(
    "response-created-as-completed",
    "field_contradicts",
    _STREAM,
    "created",
    "response.status",
    "completed",
    "The response in response.created says completed.",
)
_rows.sets(
    "response-created-with-item",
    "field_contradicts",
    _STREAM,
    "created",
    "response.output",
    [{"type": "reasoning", "id": "rs_0", "summary": []}],
    "The response in response.created already has an item.",
)
_rows.sets(
    "response-item-added-with-text",
    "field_contradicts",
    _STREAM,
    "output_item.added",
    "item.content",
    [{"type": "output_text", "text": "Hello", "annotations": []}],
    "A message is added with text already in it.",
)
_rows.sets(
    "response-model-changes",
    "chunk_model_changes",
    _STREAM,
    "completed",
    "response.model",
    "upstream-model",
    "response.completed names another model than response.created.",
)
_rows.sets(
    "response-final-output-empty",
    "response_output_differs",
    _STREAM,
    "completed",
    "response.output",
    [],
    "response.completed has none of the streamed items.",
)
_rows.sets(
    "response-final-text-differs",
    "response_output_differs",
    _STREAM,
    "completed",
    "response.output.content.text",
    str.upper,
    "response.completed has other text than was streamed.",
)
_rows.sets(
    "response-deltas-trimmed",
    "response_deltas_differ",
    _STREAM,
    "output_text.delta",
    "delta",
    str.strip,
    "Each delta loses its spaces.",
)
_rows.sets(
    "response-argument-deltas-differ",
    "response_deltas_differ",
    _CALLS,
    "function_call_arguments.delta",
    "delta",
    lambda text: text * 2,
    "Each piece of the arguments is doubled.",
)
_rows.sets(
    "response-call-id-changes",
    "response_item_id_changes",
    _CALLS,
    "output_item.added",
    "item.call_id",
    _new_id("call_"),
    "A call is added with one call_id and finished with another.",
)
_rows.sets(
    "response-content-index-wrong",
    "response_index_wrong response_part_unannounced",
    _STREAM,
    "content_part.added",
    "content_index",
    1,
    "The first part is added at index 1.",
)
_rows.sets(
    "incomplete-as-completed-event",
    "response_ending_mismatch",
    "responses-limit",
    "incomplete",
    "type",
    "response.completed",
    "An incomplete response comes in response.completed.",
)

_rows.repeats(
    "terminal-event-repeated",
    "response_event_after_ending",
    _STREAM,
    "completed",
    "The stream completes twice.",
)
_rows.repeats(
    "response-item-done-repeated",
    "response_event_after_done",
    _CALLS,
    "output_item.done",
    "Each item is finished twice.",
)


@fault("reply", "response_event_line", _STREAM, RESPONSES)
def response_event_lines_missing(reply: Reply, request: Request) -> None:
    """Events have no event line."""
    reply.named_events = False


@fault("wire", "response_type_missing", _STREAM, RESPONSES)
def event_type_missing_in_data(wire: Wire, request: Request) -> None:
    """An event's type is only on its event line."""
    wire.rewrite(lambda data: data.replace(b'data: {"type":', b'data: {"event":'))


@fault("event", "response_not_nested", _STREAM, RESPONSES)
def response_not_nested_in_event(event: Json, request: Request) -> None:
    """Lifecycle events have the response's members at their top level."""
    event.update(event.pop("response", {}))


@fault("events", "response_item_not_streamed", _CALLS, RESPONSES)
def zero_delta_item_not_streamed(events: list[Any], request: Request) -> None:
    """The second item has no events, and is only in the final output."""
    for event in objects(events):
        if event.get("output_index") == 1:
            events.remove(event)
    renumber(events)


@fault("events", "response_item_id_repeated", _CALLS, RESPONSES)
def response_item_ids_repeated(events: list[Any], request: Request) -> None:
    """Every item has the same id."""
    for event in objects(events):
        for path in ("item_id", "item.id", "response.output.id"):
            put(event, path, lambda old: "item_0")


@fault("events", "response_index_missing", _CALLS, RESPONSES)
def response_calls_known_by_call_id(events: list[Any], request: Request) -> None:
    """Calls have no id or output_index, and are all finished at the end."""
    if not any(has_type(event, "function_call_arguments.done") for event in events):
        return
    items = [event["item"] for event in events if has_type(event, "output_item.added")]
    call_ids = {item["id"]: item.get("call_id") for item in items}
    for event in objects(events):
        put(event, "item_id", call_ids.get)
        for path in ("output_index", "item.id", "response.output.id"):
            put(event, path, ABSENT)
    move_to_end(events, "output_item.done")
    move_to_end(events, "completed")
    renumber(events)


@fault("event", "response_error_misplaced", _STREAM, RESPONSES)
def failed_error_misplaced(event: Json, request: Request) -> None:
    """The stream ends in response.failed, with the error beside the response."""
    if has_type(event, "completed"):
        event.update(
            type="response.failed", error={"code": "server_error", "message": "Out of memory."}
        )
        put(event, "response.status", "failed")


@fault("events", "", _STREAM, RESPONSES)
def response_stream_with_done(events: list[Any], request: Request) -> None:
    """A vendor's keep-alive event comes early in the stream, and [DONE] after its end."""
    events.insert(1, {"type": "keepalive"})
    renumber(events)
    events.append(DONE)


@fault("event", "field_missing", _STREAM, RESPONSES)
def unfinished_response_without_output(event: Json, request: Request) -> None:
    """Until a stream's last event, its response has no output member."""
    if has_type(event, "created", "in_progress"):
        put(event, "response.output", ABSENT)


@fault("event", "response_annotations_missing", _STREAM, RESPONSES)
def added_part_without_annotations(event: Json, request: Request) -> None:
    """A part has no annotations when it is announced."""
    if has_type(event, "content_part.added"):
        put(event, "part.annotations", ABSENT)


@fault("event", "truncation_unreported", "responses-limit", RESPONSES)
def response_stream_truncation_completed(event: Json, request: Request) -> None:
    """A stream that the limit cut off ends as completed."""
    if has_type(event, "incomplete"):
        event["type"] = "response.completed"
        event["response"].update(status="completed", incomplete_details=None)
