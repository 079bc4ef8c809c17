"""Strict JSON, as RFC 8259 defines it, and safe ways to look into a value."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import Any, Literal

from ..report.model import Json

MAX_DEPTH = 100
MAX_CONTAINERS = 500_000  # each costs far more memory than the two bytes that spell it
COUNT_LIMIT = 2**53  # from here on, JavaScript cannot hold an integer exactly

ErrorKind = Literal["empty", "utf8", "syntax", "extra", "constant", "limit"]

_DESCRIPTIONS: dict[ErrorKind, str] = {
    "empty": "nothing",
    "utf8": "bytes that are not UTF-8",
    "syntax": "text that is not JSON",
    "extra": "a JSON value with more after it",
    "constant": "NaN or Infinity",
    "limit": f"JSON nested over {MAX_DEPTH} deep, with over {MAX_CONTAINERS:,} containers, "
    "or with a huge number",
}


class JsonError(ValueError):
    def __init__(self, kind: ErrorKind) -> None:
        super().__init__(_DESCRIPTIONS[kind])
        self.kind = kind


def _refuse_constant(name: str) -> None:
    raise JsonError("constant")


_decode = json.JSONDecoder(parse_constant=_refuse_constant).raw_decode
_decode_with_constants = json.JSONDecoder(parse_constant=lambda name: math.inf).raw_decode


def loads(data: bytes | str, constants: bool = False) -> Any:
    """With `constants`, NaN and Infinity are read as infinity, as 1e999 always is."""
    try:
        text = data.decode() if isinstance(data, bytes) else data
        text = text.strip(" \t\r\n")
        containers = 0
        if len(text) > 2 * MAX_DEPTH:  # a shorter text cannot pass either limit
            containers = text.count("{") + text.count("[")
        if containers > MAX_CONTAINERS:
            raise JsonError("limit")
        decode = _decode_with_constants if constants else _decode
        value, end = decode(text)
    except JsonError:
        raise
    except UnicodeDecodeError:
        raise JsonError("utf8") from None
    except json.JSONDecodeError:
        raise JsonError("syntax" if text else "empty") from None
    except (RecursionError, ValueError):  # ValueError: an integer of thousands of digits
        raise JsonError("limit") from None
    if end != len(text):
        raise JsonError("extra")
    if containers > MAX_DEPTH and _too_deep(value):
        raise JsonError("limit")
    return value


def loads_or_none(data: bytes | str) -> Any:
    try:
        return loads(data)
    except JsonError:
        return None


def dumps(value: Any) -> bytes:
    """A request body, in UTF-8 as the SDKs send it. A lone surrogate goes as its escape."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


def _too_deep(value: Any) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_DEPTH):
        level = _containers_inside(level)
        if not level:
            return False
    return True


def _containers_inside(containers: list[Any]) -> list[Any]:
    inner = []
    for container in containers:
        members = container.values() if type(container) is dict else container
        for member in members:
            if type(member) in (dict, list):
                inner.append(member)
    return inner


# A reply may hold anything anywhere. The shape tables report that; other code reads through these.


def as_object(value: Any) -> Json:
    return value if type(value) is dict else {}


def as_objects(value: Any) -> list[Json]:
    if type(value) is not list:
        return []
    return [item for item in value if type(item) is dict]


def every_object(value: Any) -> Iterator[Json]:
    """The objects in a JSON value, at any depth. An object comes before those that it holds."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from every_object(inner)


def as_text(value: Any) -> str:
    return value if type(value) is str else ""


def as_count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < COUNT_LIMIT else None


def merged(own: Json, extra: Json) -> Json:
    """The members of both objects, at any depth. Where they differ, the first wins."""
    result = dict(own)
    for name, value in extra.items():
        if name not in own:
            result[name] = value
        elif isinstance(own[name], dict) and isinstance(value, dict):
            result[name] = merged(own[name], value)
    return result
