"""The three commonest kinds of fault, each declared in one line."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ..messages import Json, Request, copied, refusal
from . import CHAT, Edit, Stage, add
from .edits import objects

ABSENT = object()  # as a member's new value, removes it


class Rows:
    """Declares the faults of one module. Each row starts with a name, codes and probes."""

    def __init__(self, module: str, route: str = CHAT) -> None:
        self._module = module
        self._route = route

    def plain(
        self, name: str, codes: str, probes: str, path: str, value: Any, summary: str
    ) -> None:
        """Sets a member of a plain reply; see `put`."""
        self._add(name, codes, probes, summary, "body", lambda body, _: put(body, path, value))

    def streamed(
        self, name: str, codes: str, probes: str, path: str, value: Any, summary: str
    ) -> None:
        """Sets a member of every event of a stream."""
        self._add(name, codes, probes, summary, "event", lambda event, _: put(event, path, value))

    def both(
        self, name: str, codes: str, probes: tuple[str, str], path: str, value: Any, summary: str
    ) -> None:
        """Two faults: `name` for plain replies, and `stream-name` for the same place in chunks."""
        plain_probes, stream_probes = probes
        self.plain(name, codes, plain_probes, path, value, summary)
        stream_path = path.replace("message", "delta")
        stream_summary = f"In a stream, {summary[0].lower()}{summary[1:]}"
        self.streamed(f"stream-{name}", codes, stream_probes, stream_path, value, stream_summary)

    def ignores(self, name: str, codes: str, probes: str, fields: str, summary: str) -> None:
        """Drops request fields, separated by spaces, before the endpoint sees them."""

        def edit(body: Json, request: Request) -> None:
            for field in fields.split():
                body.pop(field, None)

        self._add(name, codes, probes, summary, "request", edit)

    def refuses(
        self,
        name: str,
        codes: str,
        probes: str,
        test: Callable[[Json], object],
        message: str,
        status: int = 400,
    ) -> None:
        """Answers with an error when the request's body meets the test."""

        def edit(body: Json, request: Request) -> None:
            if test(body):
                raise refusal(message, status)

        self._add(name, codes, probes, f'Answers {status}, "{message}".', "request", edit)

    def _add(
        self, name: str, codes: str, probes: str, summary: str, stage: Stage, edit: Edit
    ) -> None:
        add(self._module, name, summary, stage, self._route, codes, probes, edit)


def put(root: Json, path: str, value: Any) -> None:
    """Sets the member at a dotted path, in which an array stands for each of its objects.

    If the value is a function, it maps the old value to the new. A null or empty one is left alone.
    """
    *parents, name = path.split(".")
    for holder in _holders(root, parents):
        if callable(value) and not holder.get(name):
            continue
        new = value(holder[name]) if callable(value) else value
        if new is ABSENT:
            holder.pop(name, None)
        else:
            holder[name] = copied(new)


def _holders(holder: Json, path: list[str]) -> Iterator[Json]:
    if not path:
        yield holder
        return
    member = holder.get(path[0])
    for inner in objects(member) or objects([member]):
        yield from _holders(inner, path[1:])
