"""What the shrinker finds."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from ...report.model import Json
from ...wire.outline import Path
from .candidates import Candidates
from .limits import Bounds

_LONGEST_NAME = 64


class Change(NamedTuple):
    """What takes a cause out of a request. It goes by kind, so it fits any form of the request."""

    advice: str
    apply: Callable[[Candidates], Json]


class Cause(NamedTuple):
    what: str  # in words, such as "`pattern` in a schema"
    paths: tuple[Path, ...]  # several if they are refused only together; none for the whole size
    minimal: Json  # the smallest request that was refused for it
    change: Change
    limit: Bounds | None = None
    # Filler was accepted at these paths, so `minimal` holds the user's text. `masked` does not.
    masked: Json | None = None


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
