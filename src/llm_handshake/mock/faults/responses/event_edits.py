"""Ways to change the events of a Responses stream, and to declare the faults that do."""

from __future__ import annotations

from typing import Any

from ...messages import Json, Request, copied
from ..members import objects, put
from ..rows import Rows


def has_type(event: Any, *kinds: str) -> bool:
    return isinstance(event, dict) and str(event.get("type")).removeprefix("response.") in kinds


def renumber(events: list[Any]) -> None:
    for number, event in enumerate(objects(events)):
        event["sequence_number"] = number


def move_to_end(events: list[Any], kind: str) -> None:
    moved = [event for event in events if has_type(event, kind)]
    others = [event for event in events if not has_type(event, kind)]
    events[:] = others + moved


class EventRows(Rows):
    """Adds the rows that pick events by their type."""

    def drops(self, name: str, codes: str, probes: str, kinds: str, summary: str) -> None:
        """Leaves out the events of those types, separated by spaces."""

        def edit(events: list[Any], request: Request) -> None:
            events[:] = [event for event in events if not has_type(event, *kinds.split())]
            renumber(events)

        self._add(name, codes, probes, summary, "events", edit)

    def sets(
        self, name: str, codes: str, probes: str, kind: str, path: str, value: Any, summary: str
    ) -> None:
        """Sets a member of the events of one type."""

        def edit(event: Json, request: Request) -> None:
            if has_type(event, kind):
                put(event, path, value)

        self._add(name, codes, probes, summary, "event", edit)

    def repeats(self, name: str, codes: str, probes: str, kind: str, summary: str) -> None:
        def edit(events: list[Any], request: Request) -> None:
            repeated = []
            for event in events:
                repeated.append(event)
                if has_type(event, kind):
                    repeated.append(copied(event))
            events[:] = repeated
            renumber(events)

        self._add(name, codes, probes, summary, "events", edit)
