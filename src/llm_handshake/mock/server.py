"""The mock's life cycle, and the stages that a request passes through."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, TypeVar

from ..common.errors import InputError, check_range
from . import routing
from .connection import Listener
from .messages import EarlyReply, Json, Reply, Request, Wire, new_id, refusal

if TYPE_CHECKING:
    from .faults import Fault

LOGGED_REQUESTS = 1000
_RATE_LIMITS = {
    "x-ratelimit-limit-requests": "10000",
    "x-ratelimit-remaining-requests": "9999",
    "x-ratelimit-reset-requests": "6ms",
    "x-ratelimit-limit-tokens": "2000000",
    "x-ratelimit-remaining-tokens": "1999000",
    "x-ratelimit-reset-tokens": "30ms",
}
_Server = TypeVar("_Server", bound="MockServer")


class MockServer:
    """Serves on 127.0.0.1 while its `with` block runs. Delays are in seconds."""

    def __init__(
        self,
        faults: Iterable[str | Fault] = (),
        port: int = 0,
        delay: float = 0.0,
        token_delay: float = 0.0,
        slots: int | None = None,
        thinking: int = 0,
        api_key: str | None = None,
    ) -> None:
        check_range("the port", port, 0, 65535)
        check_range("a delay, in seconds,", delay, 0, 3600, whole=False)
        check_range("a delay, in seconds,", token_delay, 0, 3600, whole=False)
        check_range("the number of slots", slots, 1)
        check_range("the number of thinking tokens", thinking, 0, 1_000_000)
        self.faults = [_resolve(fault) for fault in dict.fromkeys(faults)]
        self.port = port
        self.delay = delay
        self.token_delay = token_delay
        self.thinking = thinking
        self.api_key = api_key
        self.requests: deque[Request] = deque(maxlen=LOGGED_REQUESTS)
        self._slots = threading.Semaphore(slots) if slots else None
        self._state: Json = {}

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self: _Server) -> _Server:
        try:
            self._listener = Listener(self.port, self)
        except OSError as error:
            raise InputError(f"cannot listen on port {self.port}: {error.strerror}") from None
        self.port = self._listener.server_address[1]
        self._listener.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._listener.stop()

    def answer(self, request: Request) -> tuple[Wire, AbstractContextManager[object]]:
        """What to send, and the slot to hold while sending it."""
        self.requests.append(request)
        request.faults, request.thinking, request.state = self.faults, self.thinking, self._state
        reply = self._reply(request)
        inference = request.method == "POST" and reply.status == 200
        reply.headers = {
            "x-request-id": new_id("req_"),
            **(_RATE_LIMITS if inference else {}),
            **reply.headers,
        }
        try:
            request.apply("reply", reply)
            wire = Wire(reply, self.delay, self.token_delay)
            request.apply("wire", wire)
        except EarlyReply as early:
            wire = Wire(early.reply, self.delay, self.token_delay)
        return wire, self._slots if inference and self._slots else nullcontext()

    def respond(self, request: Request) -> Reply:
        """The correct reply."""
        self._authorise(request)
        return routing.dispatch(request)

    def _reply(self, request: Request) -> Reply:
        try:
            request.apply("request", request.body)
            reply = self.respond(request)
            _edit_content(reply, request)
        except EarlyReply as early:
            return early.reply
        return reply

    def _authorise(self, request: Request) -> None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        key = token if scheme.lower() == "bearer" else request.headers.get("api-key", "")
        if key != self.api_key if self.api_key else "invalid" in key.lower():
            raise refusal(
                "Incorrect API key provided." if key else "No API key provided.",
                401,
                code="invalid_api_key",
            )


def _edit_content(reply: Reply, request: Request) -> None:
    if reply.status >= 300 or not request.faults:
        return
    if reply.events is not None:
        for event in reply.events:
            if isinstance(event, dict):
                request.apply("event", event)
        request.apply("events", reply.events)
    elif isinstance(reply.body, dict):
        request.apply("body", reply.body)


def _resolve(fault: str | Fault) -> Fault:
    from .faults import lookup

    return lookup(fault) if isinstance(fault, str) else fault
