"""Faults in where a chat stream puts its usage, and in chat's own usage members."""

from __future__ import annotations

from typing import Any

from ...messages import Json, Request, copied
from .. import fault
from ..members import objects, put
from ..rows import Rows
from .parts import chunk_like, finish_position, usage_chunks

_rows = Rows(__name__)


_rows.ignores(
    "include-usage-ignored",
    "usage_missing",
    "stream-usage",
    "stream_options",
    "stream_options.include_usage is accepted, but no usage chunk arrives.",
)


def _take_usage_chunk(events: list[Any]) -> Json | None:
    chunks = usage_chunks(events)
    if not chunks:
        return None
    events.remove(chunks[0])
    return chunks[0]


@fault("request", "usage_chunk_unrequested", "stream")
def unrequested_empty_choices_usage_chunk(body: Json, request: Request) -> None:
    """Every stream ends with a usage chunk, asked for or not."""
    if body.get("stream"):
        body["stream_options"] = {"include_usage": True}


@fault("events", "usage_repeated", "stream-usage")
def usage_on_every_chunk(events: list[Any], request: Request) -> None:
    """Every chunk has the running counts."""
    *chunks, last = objects(events)
    final = last.get("usage")
    if not final:
        return
    for number, chunk in enumerate(chunks):
        usage = copied(final)
        usage["completion_tokens"] = min(number, final["completion_tokens"])
        usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
        chunk["usage"] = usage


@fault("events", "usage_not_last", "stream-usage")
def usage_before_finish(events: list[Any], request: Request) -> None:
    """The usage chunk comes before the finishing chunk."""
    chunk = _take_usage_chunk(events)
    if chunk:
        events.insert(finish_position(events), chunk)


@fault("events", "usage_chunk_has_choices", "stream-usage")
def usage_chunk_has_choice(events: list[Any], request: Request) -> None:
    """The usage chunk has a choice with an empty delta."""
    chunk = _take_usage_chunk(events)
    if chunk:
        events.insert(-1, {**chunk_like(events, {}), "usage": chunk["usage"]})


@fault("events", "usage_on_finish_chunk", "stream-usage")
def usage_on_finish_chunk(events: list[Any], request: Request) -> None:
    """Usage comes on the finishing chunk."""
    chunk = _take_usage_chunk(events)
    if chunk:
        events[finish_position(events)]["usage"] = chunk["usage"]


@fault("event", "", "stream")
def usage_null_on_other_chunks(chunk: Json, request: Request) -> None:
    """Chunks have a null usage, even when none was asked for."""
    chunk.setdefault("usage", None)


@fault("body", "", "chat system")
def usage_with_zeros_of_other_api(body: Json, request: Request) -> None:
    """Chat usage also has input_tokens and output_tokens, both 0."""
    put(body, "usage.input_tokens", 0)
    put(body, "usage.output_tokens", 0)
