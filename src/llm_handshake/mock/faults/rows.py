"""The three commonest kinds of fault on the wire: set a member, ignore a field, or refuse."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..messages import Json, Request, refusal
from . import CHAT, Edit, Stage, add, in_a_stream
from .members import put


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
        stream_summary = in_a_stream(summary)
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
        edit = refuse_if(test, message, status)
        self._add(name, codes, probes, answers_with(status, message), "request", edit)

    def _add(
        self, name: str, codes: str, probes: str, summary: str, stage: Stage, edit: Edit
    ) -> None:
        add(self._module, name, summary, stage, self._route, codes, probes, edit)


def refuse_if(test: Callable[[Any], object], message: str, status: int) -> Edit:
    def edit(target: Any, request: Request) -> None:
        if test(target):
            raise refusal(message, status)

    return edit


def answers_with(status: int, message: str) -> str:
    """The summary of a fault that refuses."""
    return f'Answers {status}, "{message}".'


def always(body: Json) -> bool:
    """The test of a fault that refuses every request."""
    return True


def has_body(body: Json) -> bool:
    """The same, except that a request which only looks for the route gets its usual answer."""
    return bool(body)
