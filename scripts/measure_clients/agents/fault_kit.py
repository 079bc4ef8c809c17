"""Declares faults that stay out of the mock's catalogue, to test predictions about the agents."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from llm_handshake.mock.faults import Edit, Fault, Stage, name_of
from llm_handshake.mock.faults.members import objects, put
from llm_handshake.mock.faults.rows import answers_with, refuse_if
from llm_handshake.mock.messages import Json, Request, Wire, copied, refusal
from llm_handshake.wire.jsontext import every_object


class FaultList:
    """The faults of one route. `on` is a pattern for the type of the events to change."""

    def __init__(self, route: str) -> None:
        self.faults: list[Fault] = []
        self.sources: dict[str, str] = {}  # the report that a fault is modelled on, by name
        self._route = route

    def fault(self, stage: Stage, source: str = "") -> Callable[[Edit], Edit]:
        """Adds a function as a fault. A `wire` fault sees only streams."""

        def register(edit: Edit) -> Edit:
            self._add(name_of(edit), edit.__doc__ or "", stage, edit, source)
            return edit

        return register

    def sets(
        self, name: str, summary: str, path: str, value: Any, on: str = "*", source: str = ""
    ) -> None:
        """Sets a member of a stream's events; see `put`."""

        def edit(event: Json, request: Request) -> None:
            if is_type(event, on):
                put(event, path, value)

        self._add(name, summary, "event", edit, source)

    def drops(self, name: str, summary: str, on: str, source: str = "") -> None:
        def edit(events: list[Any], request: Request) -> None:
            events[:] = [event for event in events if not is_type(event, on)]

        self._add(name, summary, "events", edit, source)

    def repeats(self, name: str, summary: str, on: str, source: str = "") -> None:
        def edit(events: list[Any], request: Request) -> None:
            for position in reversed(positions(events, on)):
                events.insert(position, copied(events[position]))

        self._add(name, summary, "events", edit, source)

    def replaces(self, name: str, summary: str, old: bytes, new: bytes, source: str = "") -> None:
        """Replaces bytes in a stream."""

        def edit(wire: Wire, request: Request) -> None:
            wire.rewrite(lambda data: data.replace(old, new))

        self._add(name, summary, "wire", edit, source)

    def header(self, name: str, summary: str, header: str, value: str, source: str = "") -> None:
        """Sets a header of a stream."""

        def edit(wire: Wire, request: Request) -> None:
            wire.headers[header] = value

        self._add(name, summary, "wire", edit, source)

    def refuses(
        self,
        name: str,
        test: Callable[[Json], object],
        message: str,
        status: int = 400,
        source: str = "",
    ) -> None:
        """Answers with an error when the request's body meets the test."""
        edit = refuse_if(test, message, status)
        self._add(name, answers_with(status, message), "request", edit, source)

    def refuses_once(
        self,
        name: str,
        status: int,
        headers: dict[str, str] | None = None,
        request_number: int = 1,
    ) -> None:
        """Answers one request with an error, and the others as usual."""

        def edit(body: Json, request: Request) -> None:
            request.state[name] = request.state.get(name, 0) + 1
            if request.state[name] == request_number:
                error = refusal("Not now.", status)
                error.reply.headers |= headers or {}
                raise error

        self._add(name, f"Answers {status} to request {request_number}.", "request", edit, "")

    def _add(self, name: str, summary: str, stage: Stage, edit: Edit, source: str) -> None:
        if stage == "wire":
            edit = _for_streams(edit)
        self.faults.append(Fault(name, summary, "blind", stage, self._route, frozenset(), (), edit))
        if source:
            self.sources[name] = source


def _for_streams(edit: Edit) -> Edit:
    def guarded(wire: Wire, request: Request) -> None:
        if wire.streamed:
            edit(wire, request)

    return guarded


def is_type(event: Any, pattern: str) -> bool:
    return isinstance(event, dict) and fnmatchcase(event.get("type", ""), pattern)


def positions(events: list[Any], pattern: str) -> list[int]:
    return [position for position, event in enumerate(events) if is_type(event, pattern)]


def has_member(value: Any, name: str) -> bool:
    return any(name in holder for holder in every_object(value))


def having(values: Any, member: str, wanted: object) -> list[Json]:
    """The objects of an array whose member has that value."""
    return [one for one in objects(values) if one.get(member) == wanted]


def rename(holder: Json, old: str, new: str) -> None:
    if old in holder:
        holder[new] = holder.pop(old)
