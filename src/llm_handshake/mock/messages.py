"""HTTP messages: a request, its reply, and the reply as timed bytes.

The Messages API is in `anthropic/`.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from ..common.cached import cached_property

Json = dict[str, Any]
DONE = "[DONE]"
ABSENT: Any = object()  # a fault gives a member this value to leave it out


class Editor(Protocol):
    """What a request needs of a fault."""

    def apply(self, stage: str, target: Any, request: Request) -> None: ...


class Request:
    def __init__(self, method: str, path: str, headers: dict[str, str], raw: bytes) -> None:
        self.method = method
        self.path = path  # as sent, with /v1 and any query
        self.headers = headers  # by lower-case name
        self.raw = raw
        self.body: Json = self.json or {}  # what the endpoint reads; faults edit this
        self.faults: Sequence[Editor] = ()
        self.thinking = 0  # tokens of reasoning before the answer
        self.state: Json = {}  # the server's memory, shared by all its requests

    @property
    def json(self) -> Json | None:
        """A fresh copy of the body, if it is a JSON object."""
        try:
            value = json.loads(self.raw)
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None

    @cached_property
    def sent(self) -> Json:
        """The body as the client sent it, whatever faults have made of `body`."""
        return self.json or {}

    @property
    def switches_thinking_off(self) -> bool:
        def inner(name: str, member: str) -> object:
            holder = self.sent.get(name)
            return holder.get(member) if isinstance(holder, dict) else None

        return (
            self.sent.get("reasoning_effort") == "none"
            or self.sent.get("enable_thinking") is False
            or inner("reasoning", "effort") == "none"
            or inner("thinking", "type") == "disabled"
            or inner("chat_template_kwargs", "enable_thinking") is False
        )

    @property
    def route(self) -> str:
        """The path below /v1, or "" for a path outside it."""
        path = self.path.partition("?")[0]
        return path.removeprefix("/v1") if path.startswith("/v1/") else ""

    @property
    def wants_stream(self) -> bool:
        return bool(self.body.get("stream"))

    def apply(self, stage: str, target: Any) -> None:
        """Lets every fault of this stage and route edit the target."""
        for fault in self.faults:
            fault.apply(stage, target, self)


class TokenEvent(dict[str, Any]):
    """A stream event that carries a token, and so takes a token's time."""


class Reply:
    """A JSON value or bytes in `body`, or a stream in `events`. An event is an object or text."""

    def __init__(
        self,
        body: Any = None,
        status: int = 200,
        *,
        events: list[Any] | None = None,
        tokens: int = 0,
    ):
        self.body = body
        self.status = status
        self.events = events
        self.tokens = tokens  # generated before a plain reply can be sent
        self.named_events = False  # whether each event's type is also on an `event:` line
        self.headers = {"Content-Type": "application/json"}
        if events is not None:
            self.headers["Content-Type"] = "text/event-stream; charset=utf-8"


class EarlyReply(Exception):
    """Raised by an endpoint or a fault to answer at once."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


def refusal(
    message: str, status: int = 400, *, param: str | None = None, code: str | None = None
) -> EarlyReply:
    """An error in OpenAI's envelope, to be raised."""
    error = {"message": message, "type": _error_type(status), "param": param, "code": code}
    return EarlyReply(Reply({"error": error}, status))


def _error_type(status: int) -> str:
    if status >= 500:
        return "server_error"
    if status == 429:
        return "rate_limit_error"
    return "invalid_request_error"


class Piece(NamedTuple):
    data: bytes
    pause: float = 0.0  # seconds after the piece before it


class Wire:
    """What goes on the socket. A stream starts with one piece, or HTTP chunk, for each event."""

    def __init__(self, reply: Reply, delay: float, token_delay: float) -> None:
        self.status = reply.status
        self.headers = dict(reply.headers)
        self.streamed = reply.events is not None
        self.chunked = self.streamed
        self.pause = delay + reply.tokens * token_delay  # before the status line
        # "cut" closes the connection and "hang" leaves it open, both without the last chunk.
        self.ending: Literal["complete", "close", "cut", "hang"] = "complete"
        if reply.status == 101:  # the connection is now a WebSocket
            self.ending = "hang"
        self.raw = False  # send only the pieces, with no status line, headers or framing
        # Called if the client leaves before the last piece.
        self.on_hangup: Callable[[], object] | None = None
        self.pieces = _pieces(reply, token_delay)

    @property
    def data(self) -> bytes:
        return b"".join(piece.data for piece in self.pieces)

    def rewrite(self, change: Callable[[bytes], bytes]) -> None:
        self.pieces = [Piece(change(piece.data), piece.pause) for piece in self.pieces]

    def gather(self) -> None:
        """Holds everything back until the last piece is ready."""
        self.pieces = [Piece(self.data, sum(piece.pause for piece in self.pieces))]


def _pieces(reply: Reply, token_delay: float) -> list[Piece]:
    if reply.events is None:
        data = reply.body if isinstance(reply.body, bytes) else encode(reply.body)
        return [Piece(data)]
    pieces = []
    for event in reply.events:
        pause = token_delay if isinstance(event, TokenEvent) else 0.0
        pieces.append(Piece(_frame(event, reply.named_events), pause))
    return pieces


def _frame(event: Any, named: bool) -> bytes:
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    data = b"data: " + encode(event) + b"\n\n"
    if named and "type" in event:
        return f"event: {event['type']}\n".encode() + data
    return data


to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def encode(value: Any) -> bytes:
    # A lone surrogate from the request comes out as its JSON escape.
    return to_json(value).encode(errors="backslashreplace")


def new_id(prefix: str) -> str:
    return prefix + os.urandom(12).hex()


def copied(value: Any) -> Any:
    """A deep copy, so that a fault that edits one place does not edit another."""
    return json.loads(to_json(value))


def present(members: Json) -> Json:
    """The members that no fault has left out."""
    return {name: value for name, value in members.items() if value is not ABSENT}
