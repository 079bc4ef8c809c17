"""Chunks that differ from the one before only in their text, which most of a long stream's do.

Such a chunk can show nothing new but that text, so it is neither parsed whole nor kept.
"""

from __future__ import annotations

import re

from ..report.model import Json
from .jsontext import as_object, as_objects, as_text, loads_or_none

_CONTENT = re.compile(rb'"content": ?("(?:[^"\\]|\\.){1,200}")')


class Run:
    """The chunks that follow one, byte for byte the same around their text."""

    def __init__(self, before: bytes, after: bytes) -> None:
        self._before, self._after = before, after
        self.events: list[int] = []
        self.pieces: list[str] = []

    def take(self, event: int, data: bytes) -> bool:
        """Adds the event if it continues the run."""
        if not (data.startswith(self._before) and data.endswith(self._after)):
            return False
        text = loads_or_none(data[len(self._before) : -len(self._after)])
        if type(text) is not str or not text:
            return False
        self.events.append(event)
        self.pieces.append(text)
        return True


def run_after(chunk: Json, data: bytes) -> Run | None:
    """An empty run, if the chunk that `data` spells carries one choice's text and nothing else that adds up."""
    choices = as_objects(chunk.get("choices"))
    if (
        len(choices) != 1
        or chunk.get("usage")
        or choices[0].get("finish_reason")
        or choices[0].get("logprobs")
    ):
        return None
    carried = [name for name, value in as_object(choices[0].get("delta")).items() if value]
    found = (
        _CONTENT.search(data) if carried == ["content"] and data.count(b'"content"') == 1 else None
    )
    if not found or loads_or_none(found[1]) != as_text(choices[0]["delta"]["content"]):
        return None
    return Run(data[: found.start(1)], data[found.end(1) :])
