"""The mock's life cycle, and the stages that a request passes through.

An endpoint makes the correct `Reply` to a `Request`, and the reply becomes a `Wire` of timed bytes.
Faults can edit each of these on the way: `mock.faults` lists the stages.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from ..common.errors import check_range
from ..http.listener import HOST, Listener
from . import routing
from .anthropic.errors import rewrap
from .connection import serve
from .faults import Fault, lookup
from .messages import EarlyReply, Json, Reply, Request, Wire, new_id, refusal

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
        return f"http://{HOST}:{self.port}/v1"

    def __enter__(self: _Server) -> _Server:
        self._listener = Listener(self.port, lambda sock: serve(sock, self.answer))
        self.port = self._listener.port
        self._listener.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._listener.stop()

    def answer(self, request: Request) -> tuple[Wire, AbstractContextManager[object]]:
        """What to send, and the slot to hold while sending it."""
        self.requests.append(request)
        request.faults = self.faults
        if not request.switches_thinking_off:
            request.thinking = self.thinking
        request.state = self._state
        reply = self._reply(request)
        is_inference = request.method == "POST" and reply.status == 200
        usual_headers = {"x-request-id": new_id("req_")}
        if is_inference:
            usual_headers |= _RATE_LIMITS
        reply.headers = usual_headers | reply.headers
        try:
            request.apply("reply", reply)
            wire = Wire(reply, self.delay, self.token_delay)
            request.apply("wire", wire)
        except EarlyReply as early:
            wire = Wire(early.reply, self.delay, self.token_delay)
        if is_inference and self._slots:
            return wire, self._slots
        return wire, nullcontext()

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
            if request.route.startswith("/messages"):
                rewrap(early.reply)
            return early.reply
        return reply

    def _authorise(self, request: Request) -> None:
        """Without a key of its own, the mock accepts any key that lacks the word "invalid"."""
        key = _key_of(request)
        if self.api_key and key == self.api_key:
            return
        if not self.api_key and "invalid" not in key.lower():
            return
        message = "Incorrect API key provided." if key else "No API key provided."
        raise refusal(message, 401, code="invalid_api_key")


def _key_of(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token
    return request.headers.get("api-key") or request.headers.get("x-api-key", "")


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
    return lookup(fault) if isinstance(fault, str) else fault
