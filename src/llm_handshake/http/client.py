"""The client. It never retries, follows a redirect or reads proxy variables.

`open` sends a request and returns at the reply's head, so that the caller can read the body as it
arrives. `send` is built on it, and records the whole reply as an Exchange.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ..config import DEFAULT_TIMEOUT, Config
from . import websocket
from .connection import Deadline
from .errors import TransportError
from .exchange import Exchange, Request
from .incoming import IncomingReply
from .opener import OutgoingRequest, build_opener
from .pool import Pool, ReplyKind
from .sse import BodyCollector
from .stalls import StallWatch

LINGER_SECONDS = 1.0  # how long a body may stay open after its stream's last event
CLOSE_WATCH_SECONDS = 0.05  # a server that closes with its reply does so far sooner

# An unwanted body is read, so that its connection can be reused, if it is this small and quick.
DISCARD_BYTES = 64 * 1024
DISCARD_SECONDS = 0.05

# Only the last events of each piece are tested for the stream's end. Testing all of them would
# add a third to the cost of a long stream.
_EVENTS_TESTED_FOR_END = 8


class Client:
    """Safe to share between threads."""

    def __init__(self, config: Config) -> None:
        config.secret_headers()  # an unset variable is refused now, before anything is sent
        self._config = config
        self._pool = Pool()
        self._opener = build_opener(config, self._pool)
        self._stalls = StallWatch()

    def __enter__(self) -> Client:
        self._stalls.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._stalls.stop()
        self._pool.close()

    @contextmanager
    def open(self, request: Request, deadline: Deadline) -> Iterator[IncomingReply]:
        """Sends the request once. Opening and reading both raise TransportError.

        Leaving the block before the end of the body closes the connection.
        """
        outgoing = OutgoingRequest(self._config, request, deadline)
        with ExitStack() as cleanup:
            cleanup.callback(outgoing.close)
            reply: IncomingReply = self._opener.open(outgoing)
            yield reply
            if reply.leaves_connection_usable():
                cleanup.pop_all()
                kind = ReplyKind(reply.head.status, reply.is_stream)
                self._pool.give_back(reply.connection, kind)

    def send(self, request: Request, timeout: float | None = None) -> Exchange:
        """Sends the request once. A failure is recorded in the exchange, and never raised."""
        exchange = Exchange(request)
        deadline = Deadline(timeout or self._config.timeout or DEFAULT_TIMEOUT)
        try:
            with self.open(request, deadline) as reply:
                _record(reply, request, exchange, self._config.max_response_bytes)
                exchange.duration = deadline.elapsed()  # before any wait for the pool's lock
                if request.watch_close:
                    exchange.closed_unannounced = _closes_unannounced(reply)
        except TransportError as error:
            exchange.failure = error.failure
            exchange.duration = deadline.elapsed()
        exchange.stalls = self._stalls.since(deadline.started)
        return exchange


def _record(reply: IncomingReply, request: Request, exchange: Exchange, limit: int) -> None:
    exchange.status = reply.head.status
    if not request.status_only:
        exchange.headers = reply.head.headers
    if request.websocket and reply.head.status == 101:
        try:
            if not request.status_only:
                exchange.body = websocket.read_first_message(reply.connection, limit)
        finally:
            websocket.send_close(reply.connection)
    elif request.status_only:
        _discard_body(reply)
    else:
        _record_body(reply, request, exchange, limit)
    reply.is_stream = exchange.events is not None


def _closes_unannounced(reply: IncomingReply) -> bool:
    """Any server may close an idle connection. Only one that stated a timeout said it would not."""
    states_timeout = any(one.startswith("timeout=") for one in reply.head.tokens("keep-alive"))
    if not (states_timeout and reply.leaves_connection_usable()):
        return False
    return reply.connection.closes_within(CLOSE_WATCH_SECONDS)


def _discard_body(reply: IncomingReply) -> None:
    reply.connection.deadline.shorten(DISCARD_SECONDS)
    with suppress(TransportError):
        for _ in reply.decoded_pieces(DISCARD_BYTES):
            pass


def _record_body(reply: IncomingReply, request: Request, exchange: Exchange, limit: int) -> None:
    deadline = reply.connection.deadline
    collector = BodyCollector(exchange)
    stream_ended = False
    try:
        for piece in reply.decoded_pieces(limit):
            newest = collector.feed(piece, deadline.elapsed())[-_EVENTS_TESTED_FOR_END:]
            if exchange.failure:
                break
            if not stream_ended and any(map(request.ends_stream, newest)):
                stream_ended = True
                deadline.shorten(LINGER_SECONDS)
            if _wants_to_hang_up(request, exchange) and not (stream_ended or reply.ended):
                exchange.hung_up = True
                break
    except TransportError as error:
        if not (stream_ended and error.failure.kind == "timeout"):
            raise
        exchange.left_open = True
    finally:
        collector.close()


def _wants_to_hang_up(request: Request, exchange: Exchange) -> bool:
    if request.hang_up_after is None:
        return False
    return len(exchange.events or ()) >= request.hang_up_after
