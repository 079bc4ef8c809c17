"""A gateway that forwards to an upstream, and has defects that real gateways have had."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

from ..common.errors import InputError, unknown
from .messages import Reply, Request, encode, refusal
from .server import MockServer

# Faults of the "gateway" topic.
DEFECTS = (
    "gateway-cuts-characters",
    "gateway-unescapes-twice",
    "gateway-omits-ending",
    "gateway-corrupts-arguments",
    "gateway-hides-errors",
    "gateway-repeats-index",
    "gateway-drops-top-n",
    "gateway-nan-scores",
)
_TIMEOUT = 30
_HOP_HEADERS = {
    "host",
    "connection",
    "content-length",
    "transfer-encoding",
    "accept-encoding",
    "expect",
    "upgrade",
}


class MockGateway(MockServer):
    """Reads each reply whole before passing it on. With no defects, it changes nothing else."""

    def __init__(
        self, upstream_base_url: str, defects: Iterable[str] = DEFECTS, port: int = 0
    ) -> None:
        defects = list(defects)
        for name in defects:
            if name not in DEFECTS:
                raise unknown("gateway defect", name, DEFECTS, f"choose from {', '.join(DEFECTS)}")
        self._upstream = urlsplit(upstream_base_url)
        if self._upstream.scheme != "http":
            raise InputError("the mock gateway forwards only to an http:// URL")
        super().__init__(defects, port)

    def respond(self, request: Request) -> Reply:
        if not request.route:
            return super().respond(request)
        path = self._upstream.path.rstrip("/") + request.path.removeprefix("/v1")
        headers = _end_to_end(request.headers.items())
        body = request.raw
        if request.body != request.sent:  # a defect has edited it
            body = encode(request.body)
        try:
            with closing(HTTPConnection(self._upstream.netloc, timeout=_TIMEOUT)) as connection:
                connection.request(request.method, path, body or None, headers)
                response = connection.getresponse()
                data = response.read()
        except (OSError, HTTPException):
            raise refusal("The upstream did not answer.", 502, code="bad_gateway") from None
        reply = _parse(data, response.getheader("Content-Type", ""))
        reply.status = response.status
        reply.headers = _end_to_end(response.getheaders())
        return reply


def _end_to_end(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The headers that are about the message, and not about one connection."""
    return {name: value for name, value in headers if name.lower() not in _HOP_HEADERS}


def _parse(data: bytes, content_type: str) -> Reply:
    """Reads only what the mock sends: one data line for each event. Anything else stays bytes."""
    try:
        if not content_type.startswith("text/event-stream"):
            return Reply(json.loads(data))
        lines = [line for line in data.decode().split("\n") if line.startswith("data: ")]
        reply = Reply(events=[_event(line.removeprefix("data: ")) for line in lines])
    except ValueError:
        return Reply(data)
    reply.named_events = data.startswith(b"event:")
    return reply


def _event(data: str) -> Any:
    return json.loads(data) if data.startswith("{") else data
