"""Words for a value in a reply. A finding describes a reply, and never quotes it."""

from __future__ import annotations

import re
from typing import Any


class Absent:
    """The value of a member that is not there. A null member has the value None."""


ABSENT = Absent()

_KINDS = {
    Absent: "absent",
    type(None): "null",
    bool: "a boolean",
    int: "an integer",
    float: "a number",
    str: "a string",
    list: "an array",
    dict: "an object",
}
_EMPTY_KINDS: dict[type, str] = {
    str: "an empty string",
    list: "an empty array",
    dict: "an empty object",
}
_KEYWORD = re.compile(r"((application|text|audio|image|binary)/)?[a-z][a-z_.-]{0,31}|[A-Z_]{1,12}")


def kind_of(value: Any) -> str:
    """A value's type in words."""
    if type(value) in _EMPTY_KINDS and not value:
        return _EMPTY_KINDS[type(value)]
    return _KINDS[type(value)]


def keyword(value: Any) -> str:
    """For a value that should be a keyword or a small number: itself if it is, else its type."""
    if type(value) is str and _KEYWORD.fullmatch(value):
        return f'"{value}"'
    if type(value) in (int, float) and abs(value) < 10**15:
        return str(value)
    return kind_of(value)
