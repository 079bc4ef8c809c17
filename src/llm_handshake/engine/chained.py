"""A command for a request that quotes an earlier reply. It runs the earlier request first.

The request that was sent is compared with its template. A value that the template lacks came from
the earlier reply, so it is looked up there, and the command takes it from that place with jq.
The command then holds no id that has gone stale, and no text of any reply.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import unquote

from ..config import Config
from ..http.exchange import Request
from ..wire.jsontext import dumps, loads_or_none
from ..wire.reply import Reply
from .commands import curl_after

_PLACEHOLDER = re.compile(r"<[a-z ]+>")
_PLAIN_NAME = re.compile(r"[a-z_]{1,40}")  # any other name might quote the server, or confuse jq
_MAX_DEPTH = 8
_MAX_VALUES = 2000


class Chained(NamedTuple):
    command: str
    goes_stale: bool  # the request names the earlier reply by its id, so it cannot be sent again


class _Unexplained(Exception):
    """A value is neither in the template nor in the earlier reply."""


def chained(config: Config, sent: Request, template: Request, earlier: Reply) -> Chained | None:
    """None when the earlier reply does not hold everything that was put into the template."""
    first = earlier.exchange.request
    if first is None or earlier.streamed or not earlier.answered:
        return None
    holes = _Holes(earlier.body, loads_or_none((template.body or b"").decode()))
    try:
        request = sent._replace(route=holes.in_route(sent.route, template.route))
        if sent.body != template.body:
            body = loads_or_none((sent.body or b"").decode())
            request = request._replace(body=dumps(holes.in_value(body)))
    except _Unexplained:
        return None
    if not holes.paths:
        return None
    command = curl_after(config, first, request, holes.paths)
    if command is None:
        return None
    return Chained(command, ".id" in holes.paths.values())


class _Holes:
    """Puts a marker in the place of each value that came from the reply."""

    def __init__(self, reply: Any, template: Any) -> None:
        self.paths: dict[str, str] = {}  # by marker
        self._in_reply = list(islice(_values(reply), _MAX_VALUES))
        self._in_template = [value for _, value in _values(template)]
        self._names_in_template: set[str] = set()
        for value in self._in_template:
            if isinstance(value, dict):
                self._names_in_template.update(value)

    def in_route(self, route: str, template: str) -> str:
        parts = _PLACEHOLDER.split(template)
        if len(parts) != 2:
            return route
        before, after = parts
        marker = self._marker_for(unquote(route.removeprefix(before).removesuffix(after)))
        if marker is None:
            raise _Unexplained
        return before + marker + after

    def in_value(self, value: Any) -> Any:
        if value in (None, "") or value in self._in_template:
            return value
        marker = self._marker_for(value)
        if marker:
            return marker
        if isinstance(value, list):
            return [self.in_value(item) for item in value]
        if isinstance(value, dict) and value.keys() <= self._names_in_template:
            return {name: self.in_value(member) for name, member in value.items()}
        raise _Unexplained

    def _marker_for(self, wanted: Any) -> str | None:
        for path, value in self._in_reply:
            if path and value == wanted:
                marker = f"FROM-EARLIER-REPLY-{len(self.paths)}-"
                self.paths[marker] = path
                return marker
        return None


def _values(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each value inside a JSON value, outermost first, with its path as jq writes it."""
    yield path, value
    if depth == _MAX_DEPTH:
        return
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield from _values(item, f"{path}[{position}]", depth + 1)
    elif isinstance(value, dict):
        for name, member in value.items():
            if _PLAIN_NAME.fullmatch(name):
                yield from _values(member, f"{path}.{name}", depth + 1)
