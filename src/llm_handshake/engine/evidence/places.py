"""Finds a path in JSON as it was written, so that the server's own bytes can be marked."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ...common.redact import Span

MAX_SEARCHED = 512 * 1024  # characters of one JSON value; in a longer one, no place is looked for
_MAX_MEMBERS = 4096  # looked at, in one object or array

_STEP = re.compile(r"\[(\d*)]|([^.\[\]]+)")
_GAP = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder(strict=False).raw_decode


class Place(NamedTuple):
    span: Span  # of the member with its name; or of the deepest value on the way to it
    depth: int  # how many steps of the path were found
    whole: bool


class _Member(NamedTuple):
    key: str | int  # its name, or its position in an array
    span: Span  # with its name
    value_start: int


def locate(text: str, start: int, path: str) -> Place | None:
    """The place of a path, such as choices[0].delta, in the JSON value at `start`."""
    try:
        place = _follow(text[start : start + MAX_SEARCHED], _steps(path))
    except (ValueError, RecursionError):
        return None
    return place._replace(span=(start + place.span[0], start + place.span[1]))


def syntax_error(text: str, start: int, end: int) -> Span:
    """Where `text[start:end]` stops being one JSON value."""
    if end - start > MAX_SEARCHED:
        return start, end
    part = text[start:end]
    at = _end_of_json(part)
    # Python reads these constants, which JSON does not have. Strings are matched to step over them.
    for token in re.finditer(r'"(?:[^"\\]+|\\.)*"?|(NaN|-?Infinity)', part[:at]):
        if token[1]:
            return start + token.start(), start + token.end()
    if at < len(part):
        return start + at, min(start + at + 20, end)
    return max(start, end - 1), end


def _end_of_json(text: str) -> int:
    try:
        _, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
    except json.JSONDecodeError as error:
        return error.pos
    except (ValueError, RecursionError):
        return 0
    return _skip(text, end)


def _steps(path: str) -> list[str | int | None]:
    """`[]` gives None, which matches no member, so the search stops at the array."""
    steps: list[str | int | None] = []
    for index, name in _STEP.findall(path):
        if index:
            steps.append(int(index))
        else:
            steps.append(name or None)
    return steps


def _follow(text: str, steps: list[str | int | None]) -> Place:
    start = 0
    span = (0, _decode(text, 0)[1])
    for depth, step in enumerate(steps):
        members = list(islice(_members(text, start), _MAX_MEMBERS))
        if isinstance(step, int) and len(members) == 1 and text[start] == "[":
            found = members  # a delta holds only the call or choice that it adds to
        else:
            found = [member for member in members if member.key == step]
        if not found:
            return Place(span, depth, whole=False)
        _, span, start = found[-1]
    return Place(span, len(steps), whole=True)


def _members(text: str, start: int) -> Iterator[_Member]:
    """Of the object or array at `start`."""
    if text[start] not in "{[":
        return
    at = _skip(text, start + 1)
    position = 0
    while text[at] not in "}]":
        member_start = at
        key = position
        if text[start] == "{":
            key, at = _decode(text, at)
            at = _skip(text, at)
        end = _decode(text, at)[1]
        yield _Member(key, (member_start, end), at)
        at = _skip(text, end)
        position += 1


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at
