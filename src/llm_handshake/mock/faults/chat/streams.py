"""Faults in the chunks of a chat stream and in their order."""

from __future__ import annotations

from typing import Any

from ...messages import ABSENT, DONE, Json, Request, copied, new_id
from .. import fault
from ..members import objects, put
from ..rows import Rows
from .parts import choices, chunk_like, error_event, finish_position, messages, text_deltas

_rows = Rows(__name__)
_BLANK_HEAD = {"id": "", "object": "", "created": 0, "model": ""}

_rows.streamed(
    "role-never-sent",
    "role_missing",
    "stream",
    "choices.delta.role",
    ABSENT,
    "No delta has the role.",
)
_rows.streamed(
    "role-on-every-chunk",
    "role_repeated",
    "stream",
    "choices.delta.role",
    "assistant",
    "Every delta has the role.",
)
_rows.streamed(
    "finish-reason-never-sent",
    "finish_reason_missing",
    "stream",
    "choices.finish_reason",
    None,
    "No chunk has a finish_reason.",
)
_rows.streamed(
    "chunk-id-changes",
    "chunk_id_changes",
    "stream",
    "id",
    lambda old: new_id("chatcmpl-"),
    "Every chunk has a new id.",
)
_rows.streamed(
    "streamed-text-lost",
    "text_lost",
    "stream",
    "choices.delta.content",
    None,
    "Every delta's content is null.",
)
_rows.streamed(
    "obfuscation-field", "", "stream", "obfuscation", "x7Qp", "Chunks carry a padding string."
)


@fault("events", "done_missing", "stream")
def done_missing(events: list[Any], request: Request) -> None:
    """The stream ends without [DONE]."""
    events[:] = [event for event in events if event != DONE]


@fault("events", "done_repeated", "stream")
def done_repeated(events: list[Any], request: Request) -> None:
    """[DONE] is sent twice."""
    events.append(DONE)


@fault("events", "data_after_done", "stream")
def done_too_early(events: list[Any], request: Request) -> None:
    """[DONE] comes before the last chunk."""
    events[-2:] = reversed(events[-2:])


@fault("event", "finish_reason_empty", "stream")
def finish_reason_empty_string(chunk: Json, request: Request) -> None:
    """Chunks before the last have an empty string as their finish_reason."""
    for choice in choices(chunk):
        choice["finish_reason"] = choice.get("finish_reason") or ""


@fault("events", "finish_reason_repeated", "stream")
def finish_reason_repeated(events: list[Any], request: Request) -> None:
    """The finishing chunk is sent twice."""
    position = finish_position(events)
    events.insert(position, copied(events[position]))


@fault("events", "finish_reason_changes", "tool-stream")
def finish_reason_changes(events: list[Any], request: Request) -> None:
    """After the chunk that says "tool_calls", one more says "stop"."""
    position = finish_position(events)
    if any(choice.get("finish_reason") == "tool_calls" for choice in choices(events[position])):
        events.insert(position + 1, copied(events[position]))
        put(events[position + 1], "choices.finish_reason", "stop")


@fault("events", "closing_chunk_object_wrong", "stream")
def closing_chunk_object_wrong(events: list[Any], request: Request) -> None:
    """The finishing chunk's object member is chat.completion.done."""
    events[finish_position(events)]["object"] = "chat.completion.done"


@fault("events", "output_after_finish", "stream")
def output_after_finish(events: list[Any], request: Request) -> None:
    """The last token comes after the finishing chunk."""
    position = finish_position(events)
    events.insert(position - 1, events.pop(position))


@fault("events", "role_late", "stream")
def role_arrives_late(events: list[Any], request: Request) -> None:
    """The role comes only on the finishing chunk."""
    put(events[0], "choices.delta.role", ABSENT)
    put(events[finish_position(events)], "choices.delta.role", "assistant")


@fault("events", "chunk_model_changes", "stream")
def chunk_model_changes(events: list[Any], request: Request) -> None:
    """The first chunk names the model by an alias."""
    events[0]["model"] = "default"


@fault("events", "delta_missing", "stream")
def choice_without_delta(events: list[Any], request: Request) -> None:
    """The finishing chunk's choice has no delta."""
    put(events[finish_position(events)], "choices.delta", ABSENT)


@fault("events", "filter_chunk_without_delta", "stream")
def late_filter_annotation(events: list[Any], request: Request) -> None:
    """A content filter adds a chunk with a blank id, object and model, and no delta."""
    choice = {"index": 0, "finish_reason": None, "content_filter_offsets": {"check_offset": 0}}
    events.insert(finish_position(events), {**_BLANK_HEAD, "choices": [choice]})


@fault("event", "message_instead_of_delta", "stream")
def message_instead_of_delta(chunk: Json, request: Request) -> None:
    """Choices have a message in place of a delta."""
    for choice in choices(chunk):
        choice["message"] = choice.pop("delta", {})


@fault("events", "choices_missing", "stream-usage")
def usage_chunk_without_choices_member(events: list[Any], request: Request) -> None:
    """The usage chunk has no choices member at all."""
    for chunk in objects(events):
        if chunk.get("choices") == []:
            del chunk["choices"]


@fault("events", "deltas_repeat_text", "stream")
def deltas_cumulative(events: list[Any], request: Request) -> None:
    """Each delta has all the text so far."""
    text = ""
    for delta in text_deltas(events):
        text += delta["content"]
        delta["content"] = text


@fault("events", "deltas_repeat_text", "stream")
def text_resent_at_end(events: list[Any], request: Request) -> None:
    """A last delta has the whole text again."""
    text = "".join(delta["content"] for delta in text_deltas(events))
    if text:
        events.insert(finish_position(events), chunk_like(events, {"content": text}))


@fault("events", "deltas_repeat_text", "stream")
def deltas_doubled(events: list[Any], request: Request) -> None:
    """Every text delta is sent twice."""
    doubled = []
    for event in events:
        doubled.append(event)
        if any(text_deltas(event)):
            doubled.append(event)
    events[:] = doubled


@fault("events", "stream_error", "stream")
def error_event_after_start(events: list[Any], request: Request) -> None:
    """Generation fails partway, and the stream ends with an error event."""
    events[3:] = [error_event()]


@fault("events", "chunk_without_choices", "stream")
def leading_empty_choices_chunk(events: list[Any], request: Request) -> None:
    """The first chunk has filter results, no choices, and a blank id and model."""
    results = [{"prompt_index": 0, "content_filter_results": {}}]
    events.insert(0, {**_BLANK_HEAD, "choices": [], "prompt_filter_results": results})


@fault("events", "", "stream tool-stream")
def finish_on_last_content_chunk(events: list[Any], request: Request) -> None:
    """The finish_reason comes with the last token, not in a chunk of its own."""
    position = finish_position(events)
    reason = choices(events.pop(position))[0]["finish_reason"]
    put(events[position - 1], "choices.finish_reason", reason)


@fault("events", "", "stream")
def empty_content_deltas(events: list[Any], request: Request) -> None:
    """Some deltas have empty content."""
    for position in range(finish_position(events), 0, -3):
        events.insert(position, chunk_like(events, {"content": ""}))


@fault("event", "", "stream tool-stream")
def explicit_nulls_in_delta(chunk: Json, request: Request) -> None:
    """A delta's unused members, other than a call's type, are null and not absent."""
    for delta in messages(chunk):
        for call in objects(delta.get("tool_calls")):
            call.setdefault("id", None)
            call["function"] = {"name": None, **call["function"]}
        for member in ("role", "content", "tool_calls"):
            delta.setdefault(member, None)


@fault("events", "", "stream")
def created_varies_between_chunks(events: list[Any], request: Request) -> None:
    """Each chunk has its own created time."""
    for number, chunk in enumerate(objects(events)):
        chunk["created"] += number
