"""Faults in how a streamed tool call is cut into deltas."""

from __future__ import annotations

import json
from typing import Any

from ...generation import Output
from ...messages import ABSENT, Json, Request, new_id
from .. import fault
from ..common.edits import rewrite_arguments
from ..members import objects, put
from ..rows import Rows
from .parts import calls, chunk_like, finish_position, opened_calls

_rows = Rows(__name__)
_CALL = "choices.delta.tool_calls"

_rows.streamed(
    "tool-index-missing",
    "tool_index_missing",
    "tool-stream",
    f"{_CALL}.index",
    ABSENT,
    "Streamed calls have no index.",
)
_rows.streamed(
    "parallel-calls-share-index",
    "tool_index_shared",
    "tool-parallel-stream",
    f"{_CALL}.index",
    0,
    "Every streamed call has index 0.",
)
_rows.streamed(
    "tool-type-missing",
    "tool_type_missing",
    "tool-stream",
    f"{_CALL}.type",
    ABSENT,
    "A call's opening delta has no type.",
)
_rows.streamed(
    "gateway-drops-tool-deltas",
    "tool_calls_lost",
    "tool-stream",
    _CALL,
    ABSENT,
    "Chunks are rebuilt from their text, and lose their calls.",
)


def _fragments_by_call(events: list[Any]) -> list[list[Json]]:
    groups: list[list[Json]] = []
    for fragment in calls(events):
        if "id" in fragment or not groups:
            groups.append([])
        groups[-1].append(fragment)
    return groups


def _insert_after(events: list[Any], fragment: Json, function: Json) -> None:
    """Adds a delta for the same call, after the chunk that has the fragment."""
    added = {"index": fragment.get("index"), "function": function}
    for position, event in enumerate(events):
        if any(call is fragment for call in calls(event)):
            events.insert(position + 1, chunk_like(events, {"tool_calls": [added]}))
            return


@fault("event", "tool_index_invalid", "tool-stream")
def tool_index_negative(chunk: Json, request: Request) -> None:
    """Calls are numbered from -1."""
    for call in calls(chunk):
        call["index"] -= 1


@fault("event", "tool_index_invalid", "tool-stream")
def tool_index_from_one(chunk: Json, request: Request) -> None:
    """Calls are numbered from 1."""
    for call in calls(chunk):
        call["index"] += 1


@fault("events", "tool_index_changes", "tool-stream")
def tool_index_counts_deltas(events: list[Any], request: Request) -> None:
    """The index goes up with every delta."""
    for number, call in enumerate(calls(events)):
        call["index"] = number


@fault("event", "tool_id_changes", "tool-stream")
def tool_id_changes(chunk: Json, request: Request) -> None:
    """Every delta of a call has a new id."""
    for call in calls(chunk):
        call["id"] = new_id("call_")


@fault("events", "tool_id_resent", "tool-stream")
def tool_id_resent(events: list[Any], request: Request) -> None:
    """Every delta of a call has its id."""
    for first, *rest in _fragments_by_call(events):
        for fragment in rest:
            fragment["id"] = first["id"]


@fault("events", "tool_name_repeated", "tool-stream")
def tool_name_repeated(events: list[Any], request: Request) -> None:
    """Every delta of a call has the function's whole name."""
    for first, *rest in _fragments_by_call(events):
        for fragment in rest:
            fragment["function"]["name"] = first["function"]["name"]


def _delay_name(events: list[Any], kept: int) -> None:
    """Keeps that many characters of each name in its opening delta. The rest follow in another."""
    for call in opened_calls(events):
        name = call["function"]["name"]
        call["function"]["name"] = name[:kept]
        _insert_after(events, call, {"name": name[kept:]})


@fault("events", "tool_name_late", "tool-stream")
def tool_name_arrives_late(events: list[Any], request: Request) -> None:
    """The opening delta's name is empty, and the real one follows."""
    _delay_name(events, 0)


@fault("events", "tool_name_split", "tool-stream")
def tool_name_in_fragments(events: list[Any], request: Request) -> None:
    """The function's name is split over two deltas."""
    _delay_name(events, 3)


def _arguments(fragments: list[Json]) -> str:
    return "".join(fragment["function"].get("arguments", "") for fragment in fragments)


@fault("events", "tool_arguments_resent", "tool-stream")
def arguments_resent_at_end(events: list[Any], request: Request) -> None:
    """A call's last delta has all its arguments again."""
    for fragments in _fragments_by_call(events):
        _insert_after(events, fragments[-1], {"arguments": _arguments(fragments)})


def _escaped_then_unescaped(text: str) -> str:
    if text.isascii():
        return text
    return json.dumps(json.loads(text)) + text


@fault("output", "tool_arguments_resent", "tool-typed", when="stream")
def non_ascii_arguments_corrupted(output: Output, request: Request) -> None:
    """Streamed arguments with non-ASCII text come once escaped, and then again unescaped."""
    if output.finish == "tool_calls":
        rewrite_arguments(output, _escaped_then_unescaped)


@fault("events", "tool_arguments_resent", "tool-stream")
def arguments_cumulative(events: list[Any], request: Request) -> None:
    """Each delta has all the arguments so far."""
    for fragments in _fragments_by_call(events):
        for end in range(len(fragments), 0, -1):
            fragments[end - 1]["function"]["arguments"] = _arguments(fragments[:end])


@fault("events", "", "tool-stream tool-parallel-stream")
def whole_tool_call_in_one_chunk(events: list[Any], request: Request) -> None:
    """A call's id, name and arguments come in one delta."""
    for fragments in _fragments_by_call(events):
        fragments[0]["function"]["arguments"] = _arguments(fragments)
    events[:] = [event for event in events if opened_calls(event) or not calls(event)]


@fault("events", "", "tool-parallel-stream")
def parallel_calls_interleaved(events: list[Any], request: Request) -> None:
    """All the calls are opened first, and their arguments follow."""
    opening = [event for event in events[1:] if opened_calls(event)]
    others = [event for event in events[1:] if not opened_calls(event)]
    events[1:] = opening + others


@fault("event", "tool_type_null", "tool-stream")
def tool_type_null_in_later_deltas(chunk: Json, request: Request) -> None:
    """After a call's first delta, its type is null and not absent."""
    for call in calls(chunk):
        call.setdefault("type", None)


@fault("event", "tool_delta_blank", "tool-stream")
def tool_id_and_name_blank_in_later_deltas(chunk: Json, request: Request) -> None:
    """After a call's first delta, its id and name are empty strings and not absent."""
    for call in calls(chunk):
        call.setdefault("id", "")
        call["function"].setdefault("name", "")


@fault("events", "tool_id_missing", "tool-stream")
def tool_id_arrives_late(events: list[Any], request: Request) -> None:
    """A call's id comes in its second delta."""
    for position in reversed(range(len(events))):
        for call in opened_calls(events[position]):
            late = {"index": call["index"], "id": call.pop("id"), "function": {"arguments": ""}}
            events.insert(position + 1, chunk_like(events, {"tool_calls": [late]}))


@fault("events", "role_repeated", "tool-stream")
def whole_call_and_role_twice(events: list[Any], request: Request) -> None:
    """Each call comes whole, and every delta has the role, as in Ollama."""
    whole_tool_call_in_one_chunk(events, request)
    if calls(events):
        del events[0]
        for event in objects(events):
            put(event, "choices.delta.role", "assistant")


def _calls_on_finishing_chunk(events: list[Any], request: Request) -> Json:
    """Moves every call, whole, to the finishing chunk, which becomes the first."""
    whole_tool_call_in_one_chunk(events, request)
    whole = calls(events)
    if not whole:
        return {}
    del events[: finish_position(events)]
    chunk: Json = events[0]
    put(chunk, "choices.delta", {"role": "assistant", "tool_calls": whole})
    return chunk


@fault("events", "tool_index_missing", "tool-stream")
def single_chunk_call_without_index(events: list[Any], request: Request) -> None:
    """One chunk has the whole calls and the finish_reason, and the calls have no index."""
    put(_calls_on_finishing_chunk(events, request), "choices.delta.tool_calls.index", ABSENT)


@fault("events", "tool_finish_reason", "tool-parallel-stream")
def single_chunk_call_ends_with_stop(events: list[Any], request: Request) -> None:
    """One chunk has the whole calls, and its finish_reason is stop."""
    put(_calls_on_finishing_chunk(events, request), "choices.finish_reason", "stop")
