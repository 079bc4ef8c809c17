"""What the shrinker finds."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from ...report.model import Json
from ...wire.outline import Outline, Path, Sort
from .candidates import Candidates
from .limits import Bounds

_LONGEST_NAME = 64


class Change(NamedTuple):
    """What takes a cause out of a request. It goes by kind, so it fits any form of the request."""

    advice: str
    apply: Callable[[Candidates], Json]
    loses_purpose: bool = False  # it takes out what the request is for, so it is no workaround
    supplies: tuple[str, ...] = ()  # the members that it adds to the body


class Cause(NamedTuple):
    what: str  # in words, such as "`pattern` in a schema"
    paths: tuple[Path, ...]  # several if they are refused only together; none for the whole size
    minimal: Json  # the smallest request that was refused for it
    change: Change
    limit: Bounds | None = None
    # Where filler was accepted, `minimal` holds the user's text. This is the same without it.
    masked: Json | None = None


def same_place(path: Path, changed: Outline, first: Outline) -> Path:
    """Where a piece of the changed request was in the first one."""
    piece = changed.values.get(path) or changed.members.get(path)
    if piece is None:
        return path
    pieces = first.members if piece.sort is Sort.MEMBER else first.values
    alike = [other for other in pieces if pieces[other].kind == piece.kind]

    def resemblance(other: Path) -> tuple[bool, bool, bool]:
        same_value = first.at(other) == changed.at(path)
        same_holder = first.at(other[:-1]) == changed.at(path[:-1])
        return same_value, same_holder, other == path

    return max(alike, key=resemblance, default=path)


def written(path: Path) -> str:
    """Such as tools[3].function.name."""
    text = ""
    for part in path:
        if isinstance(part, int):
            text += f"[{part}]"
        elif re.fullmatch(rf"[\w$-]{{1,{_LONGEST_NAME}}}", part, re.ASCII):
            text += f".{part}"
        else:
            text += f"[{json.dumps(part[:_LONGEST_NAME])}]"
    return text.removeprefix(".")
