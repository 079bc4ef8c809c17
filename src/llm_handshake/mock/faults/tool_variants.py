"""More forms of a tool call's faults. Each raises a code that another fault raises too."""

from __future__ import annotations

from typing import Any

from ..generation import Output
from ..messages import Json, Request
from . import fault
from .edits import calls, chunk_like, finishing, openings, rewrite_arguments
from .rows import ABSENT, put
from .tool_streams import whole_tool_call_in_one_chunk

_BOTH = "tools tool-stream"


@fault("output", "tool_arguments", _BOTH)
def arguments_with_extra_brace(output: Output, request: Request) -> None:
    """A call's arguments end with one closing brace too many."""
    rewrite_arguments(output, lambda text: text + "}")


@fault("output", "tool_arguments", _BOTH)
def arguments_cut_in_a_name(output: Output, request: Request) -> None:
    """A call's arguments stop after four characters."""
    rewrite_arguments(output, lambda text: text[:4])


@fault("output", "tool_arguments", _BOTH)
def arguments_without_opening_brace(output: Output, request: Request) -> None:
    """A call's arguments lose their opening brace."""
    rewrite_arguments(output, lambda text: text[1:])


@fault("events", "tool_id_missing", "tool-stream")
def tool_id_arrives_late(events: list[Any], request: Request) -> None:
    """A call's id comes in its second delta."""
    for at in reversed(range(len(events))):
        for call in openings(events[at]):
            late = {"index": call["index"], "id": call.pop("id"), "function": {"arguments": ""}}
            events.insert(at + 1, chunk_like(events, {"tool_calls": [late]}))


@fault("events", "role_repeated", "tool-stream")
def whole_call_and_role_twice(events: list[Any], request: Request) -> None:
    """Each call comes whole, and every delta has the role, as in Ollama."""
    whole_tool_call_in_one_chunk(events, request)
    if calls(events):
        del events[0]
        for event in events:
            if isinstance(event, dict):
                put(event, "choices.delta.role", "assistant")


def _calls_on_finishing_chunk(events: list[Any], request: Request) -> Json:
    """Moves every call, whole, to the finishing chunk, which becomes the first."""
    whole_tool_call_in_one_chunk(events, request)
    whole = calls(events)
    if not whole:
        return {}
    del events[: finishing(events)]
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
