"""Short ways to write the faults in further_faults/, which are not in the mock's catalogue."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from llm_handshake.mock.faults import Edit, Fault, Stage, name_of
from llm_handshake.mock.faults.members import objects, put
from llm_handshake.mock.messages import Json, Request, Wire, copied, refusal


class FaultList:
    """The faults of one route. A `source` is the bug report that a fault comes from."""

    def __init__(self, route: str) -> None:
        self.route = route
        self.faults: list[Fault] = []
        self.sources: dict[str, str] = {}

    def _add(self, name: str, summary: str, stage: Stage, edit: Edit, source: str) -> None:
        self.faults.append(Fault(name, summary, "", stage, self.route, frozenset(), (), edit))
        if source:
            self.sources[name] = source

    def fault(self, stage: Stage, source: str = "") -> Callable[[Edit], Edit]:
        def register(edit: Edit) -> Edit:
            self._add(name_of(edit), edit.__doc__ or "", stage, edit, source)
            return edit

        return register

    def sets(
        self, name: str, summary: str, path: str, value: Any, kind: str = "*", source: str = ""
    ) -> None:
        """Sets a member in each event of that type. `put` says what the value may be."""

        def edit(event: Json, request: Request) -> None:
            if is_type(event, kind):
                put(event, path, value)

        self._add(name, summary, "event", edit, source)

    def repeats(self, name: str, summary: str, kind: str, source: str = "") -> None:
        def edit(events: list[Any], request: Request) -> None:
            for position in reversed(positions(events, kind)):
                events.insert(position, copied(events[position]))

        self._add(name, summary, "events", edit, source)

    def replaces(self, name: str, summary: str, old: bytes, new: bytes, source: str = "") -> None:
        def edit(wire: Wire, request: Request) -> None:
            if wire.streamed:
                wire.rewrite(lambda data: data.replace(old, new))

        self._add(name, summary, "wire", edit, source)

    def header(self, name: str, summary: str, header: str, value: str, source: str = "") -> None:
        def edit(wire: Wire, request: Request) -> None:
            if wire.streamed:
                wire.headers[header] = value

        self._add(name, summary, "wire", edit, source)

    def refuses(
        self,
        name: str,
        is_refused: Callable[[Json], object],
        message: str,
        status: int = 400,
        source: str = "",
    ) -> None:
        def edit(body: Json, request: Request) -> None:
            if is_refused(body):
                raise refusal(message, status)

        self._add(name, f"HTTP {status}: {message}", "request", edit, source)


def is_type(event: Any, pattern: str) -> bool:
    return isinstance(event, dict) and fnmatchcase(str(event.get("type", "")), pattern)


def positions(events: list[Any], pattern: str) -> list[int]:
    return [position for position, event in enumerate(events) if is_type(event, pattern)]


def having(array: Any, member: str, value: Any) -> list[Json]:
    return [one for one in objects(array) if one.get(member) == value]


def nested(value: Any) -> Iterator[Json]:
    """Every object in the value, at any depth."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from nested(inner)


def has_member(value: Any, member: str) -> bool:
    return any(member in one for one in nested(value))


def rename(holder: Json, old: str, new: str) -> None:
    if old in holder:
        holder[new] = holder.pop(old)
