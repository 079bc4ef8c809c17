"""Ways to reach and set the members of a JSON request or reply."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..messages import ABSENT, Json, copied


def objects(value: Any) -> list[Json]:
    """The objects in an array. A request or an edited reply may hold anything in its place."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def one_or_many(value: Any) -> list[Json]:
    """The objects in an array, or the value itself if it is an object."""
    if isinstance(value, dict):
        return [value]
    return objects(value)


def put(root: Json, path: str, value: Any) -> None:
    """Sets the member at a dotted path, in which an array stands for each of its objects.

    ABSENT removes the member. A function maps the old value to the new one, and leaves a member
    alone if it is null or empty.
    """
    *parents, name = path.split(".")
    for holder in _holders(root, parents):
        if not callable(value):
            _set(holder, name, value)
        elif holder.get(name):
            _set(holder, name, value(holder[name]))


def _set(holder: Json, name: str, value: Any) -> None:
    if value is ABSENT:
        holder.pop(name, None)
    else:
        holder[name] = copied(value)


def _holders(holder: Json, path: list[str]) -> Iterator[Json]:
    """The objects at the end of the path."""
    if not path:
        yield holder
        return
    for inner in one_or_many(holder.get(path[0])):
        yield from _holders(inner, path[1:])
