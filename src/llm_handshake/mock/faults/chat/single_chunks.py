"""Faults in only one chunk of a chat stream.

An SDK may accept a fault in one chunk, and fail when every chunk has it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import chat
from ...messages import ABSENT, Json, Request, copied, encode, new_id
from .. import CHAT, add, fault
from ..members import objects, put
from .parts import error_event, finish_position, usage_chunks

_CHUNKS: dict[str, Callable[[list[Any]], list[Json]]] = {
    "first": lambda events: objects(events)[:1],
    "finishing": lambda events: objects([events[finish_position(events)]]),
    "usage": usage_chunks,
}


def _sets(which: str, name: str, codes: str, path: str, value: Any, what: str) -> None:
    """Declares the fault `WHICH-chunk-NAME`, which sets a member of that chunk alone."""

    def edit(events: list[Any], request: Request) -> None:
        for chunk in _CHUNKS[which](events):
            put(chunk, path, value)

    probe = "stream-usage" if which == "usage" else "stream"
    summary = f"Only the {which} chunk has {what}."
    add(__name__, f"{which}-chunk-{name}", summary, "events", CHAT, codes, probe, edit)


def _another_id(old: str) -> str:
    return new_id("chatcmpl-")


for _which in _CHUNKS:
    _code = "chunk_object_wrong" if _which == "first" else "closing_chunk_object_wrong"
    _sets(_which, "object-wrong", _code, "object", "chat.completion", "a plain reply's object")
    _sets(_which, "object-missing", _code, "object", ABSENT, "no object")
    _sets(_which, "id-missing", "chunk_id_missing", "id", ABSENT, "no id")
    _sets(_which, "id-differs", "chunk_id_changes", "id", _another_id, "another id")
    _sets(_which, "created-missing", "created_missing", "created", ABSENT, "no created time")
    _sets(_which, "model-missing", "field_missing", "model", ABSENT, "no model")
    _sets(_which, "service-tier", "service_tier_unknown", "service_tier", "on_demand", "a new tier")

_sets("usage", "choices-null", "choices_missing", "choices", None, "null as its choices")
_sets("finishing", "delta-null", "delta_missing", "choices.delta", None, "null as its delta")
_sets("finishing", "index-missing", "chunk_index_missing", "choices.index", ABSENT, "no index")


@fault("events", "role_repeated", "stream")
def role_again_on_finishing_chunk(events: list[Any], request: Request) -> None:
    """The finishing chunk has the role again."""
    put(events[finish_position(events)], "choices.delta.role", "assistant")


@fault("events", "chunk_without_choices", "stream")
def trailing_empty_choices_chunk(events: list[Any], request: Request) -> None:
    """A chunk with no choices and no usage follows the finishing chunk."""
    events.insert(finish_position(events) + 1, {**copied(events[0]), "choices": []})


@fault("events", "stream_error", "stream")
def error_event_after_first_chunk(events: list[Any], request: Request) -> None:
    """Generation fails before the first token, and [DONE] follows the error event."""
    events[1:-1] = [error_event()]


def _usage_of(request: Request) -> Json:
    """The counts of the same request when it is not streamed."""
    body = {name: value for name, value in request.body.items() if not name.startswith("stream")}
    plain = Request(request.method, request.path, request.headers, encode(body))
    plain.faults = request.faults
    plain.thinking = request.thinking
    usage: Json = chat.create(plain).body["usage"]
    return usage


def _drop_usage_chunk(events: list[Any]) -> None:
    for chunk in usage_chunks(events):
        events.remove(chunk)


@fault("events", "usage_on_finish_chunk", "stream-usage")
def usage_always_on_finishing_chunk(events: list[Any], request: Request) -> None:
    """The finishing chunk has the usage, whether or not it was asked for."""
    _drop_usage_chunk(events)
    events[finish_position(events)]["usage"] = _usage_of(request)


@fault("events", "usage_repeated", "stream-usage")
def usage_on_finishing_chunk_and_after(events: list[Any], request: Request) -> None:
    """The finishing chunk has the usage, and so has the usage chunk."""
    for chunk in usage_chunks(events):
        events[finish_position(events)]["usage"] = chunk["usage"]


@fault("events", "finish_reason_repeated usage_on_finish_chunk", "stream-usage")
def finishing_chunk_repeated_with_usage(events: list[Any], request: Request) -> None:
    """The finishing chunk comes again with the usage, whether or not that was asked for."""
    _drop_usage_chunk(events)
    position = finish_position(events)
    events.insert(position + 1, {**copied(events[position]), "usage": _usage_of(request)})
