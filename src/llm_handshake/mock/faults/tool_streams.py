"""Faults in how a streamed tool call is cut into deltas."""

from __future__ import annotations

from typing import Any

from ..generation import Output
from ..messages import Json, Request, new_id
from . import fault
from .edits import calls, chunk_like, openings
from .rows import ABSENT, Rows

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


def _grouped(events: list[Any]) -> list[list[Json]]:
    """The fragments of each call."""
    groups: list[list[Json]] = []
    for fragment in calls(events):
        if "id" in fragment or not groups:
            groups.append([])
        groups[-1].append(fragment)
    return groups


def _insert_after(events: list[Any], fragment: Json, function: Json) -> None:
    at = next(
        at for at, event in enumerate(events) if any(call is fragment for call in calls(event))
    )
    events.insert(
        at + 1,
        chunk_like(
            events, {"tool_calls": [{"index": fragment.get("index"), "function": function}]}
        ),
    )


@fault("output", "tool_arguments", "tool-stream")
def arguments_incomplete_json(output: Output, request: Request) -> None:
    """Streamed arguments lose their closing brace."""
    if request.body.get("stream"):
        for call in output.calls:
            del call.arguments[-1:]


@fault("output", "tool_arguments", "tool-stream")
def arguments_after_empty_object(output: Output, request: Request) -> None:
    """Streamed arguments start with a placeholder {}."""
    if request.body.get("stream"):
        for call in output.calls:
            call.arguments[:0] = ["{}"] if call.arguments != ["{", "}"] else []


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
    for first, *rest in _grouped(events):
        for fragment in rest:
            fragment["id"] = first["id"]


@fault("events", "tool_name_repeated", "tool-stream")
def tool_name_repeated(events: list[Any], request: Request) -> None:
    """Every delta of a call has the function's whole name."""
    for first, *rest in _grouped(events):
        for fragment in rest:
            fragment["function"]["name"] = first["function"]["name"]


def _delay_name(events: list[Any], kept: int) -> None:
    for call in openings(events):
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
    for fragments in _grouped(events):
        _insert_after(events, fragments[-1], {"arguments": _arguments(fragments)})


@fault("events", "tool_arguments_resent", "tool-stream")
def arguments_cumulative(events: list[Any], request: Request) -> None:
    """Each delta has all the arguments so far."""
    for fragments in _grouped(events):
        for end in range(len(fragments), 0, -1):
            fragments[end - 1]["function"]["arguments"] = _arguments(fragments[:end])


@fault("output", "tools_disable_streaming", "tools-offered")
def tools_disable_streaming(output: Output, request: Request) -> None:
    """When tools are offered, a text answer comes in one delta."""
    if request.body.get("tools") and output.text:
        output.text = ["".join(output.text)]


@fault("events", "", "tool-stream tool-parallel-stream")
def whole_tool_call_in_one_chunk(events: list[Any], request: Request) -> None:
    """A call's id, name and arguments come in one delta."""
    for fragments in _grouped(events):
        fragments[0]["function"]["arguments"] = _arguments(fragments)
    events[:] = [event for event in events if openings(event) or not calls(event)]


@fault("events", "", "tool-parallel-stream")
def parallel_calls_interleaved(events: list[Any], request: Request) -> None:
    """All the calls are opened first, and their arguments follow."""
    events[1:] = sorted(events[1:], key=lambda event: not openings(event))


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
