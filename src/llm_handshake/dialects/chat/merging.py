"""Which chunks of a long chat stream can be merged. See wire/merging.py."""

from __future__ import annotations

from typing import Any

from ...report.model import Json
from ...wire.jsontext import as_object, as_text
from ...wire.merging import FaultFinder, MemberPath, no_faults
from .chunks import CHUNK

_DELTA = ("choices", 0, "delta")
# Of the members in the chunk's table, those that servers change from one delta to the next.
_MAY_VARY = (("id",), ("created",), ("usage",), ("choices", 0, "logprobs"))


def may_vary(path: MemberPath) -> FaultFinder | None:
    """A member that is not in the chunk's table is the server's own, such as `timings`."""
    if path == ("type",):  # it can mark an error
        return None
    shape = CHUNK.at(path)
    if shape is None:
        return no_faults
    return shape.problems if path in _MAY_VARY else None


def piece_path(chunk: Json) -> MemberPath:
    """Where a chunk has its text, reasoning or arguments, if it has no other output."""
    entries = chunk.get("choices")
    if type(entries) is not list or len(entries) != 1:
        return ()
    entry = as_object(entries[0])
    if entry.get("finish_reason"):
        return ()
    if entry.get("text"):
        is_legacy = as_text(entry["text"]) and "delta" not in entry and "message" not in entry
        return ("choices", 0, "text") if is_legacy else ()
    return _path_in_delta(as_object(entry.get("delta")))


def _path_in_delta(delta: Json) -> MemberPath:
    reasoning = "reasoning_content" if delta.get("reasoning_content") else "reasoning"
    added = [member for member in ("content", reasoning, "tool_calls") if delta.get(member)]
    if len(added) != 1:
        return ()
    member = added[0]
    if member != "tool_calls":
        return (*_DELTA, member) if as_text(delta[member]) else ()
    if _adds_only_arguments(delta[member]):
        return (*_DELTA, member, 0, "function", "arguments")
    return ()


def _adds_only_arguments(fragments: Any) -> bool:
    if type(fragments) is not list or len(fragments) != 1:
        return False
    fragment = as_object(fragments[0])
    function = as_object(fragment.get("function"))
    if fragment.get("id") or function.get("name"):
        return False
    return bool(as_text(function.get("arguments")))


def turn_index(chunk: Any) -> int:
    try:
        index = chunk["choices"][0]["index"]
    except (LookupError, TypeError):
        return 0
    return index if type(index) is int else 0
