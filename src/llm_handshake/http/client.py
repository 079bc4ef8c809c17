"""The client: one request in, one exchange out, whatever the server does."""

from __future__ import annotations

from contextlib import suppress

from ..config import Config
from . import websocket
from .body import Body
from .connection import Connection, Deadline, TransportError
from .exchange import Exchange, Request
from .head import Head
from .opener import Call, build_opener
from .pool import Pool, ReplySort
from .sse import BodyCollector

LINGER_SECONDS = 1.0  # how long a body may stay open after its stream's last event
DISCARD_BYTES = 64 * 1024  # an unwanted body is read, to save its connection, if it is this small
DISCARD_SECONDS = 0.05  # and this prompt


class Client:
    """Safe to share between threads. It never retries, follows a redirect or reads proxy variables."""

    def __init__(self, config: Config) -> None:
        config.secret_headers()  # an unset variable is refused now, before anything is sent
        self._config = config
        self._pool = Pool()
        self._opener = build_opener(config, self._pool)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.close()

    def send(self, request: Request) -> Exchange:
        """Sends the request once. What the server or the network does wrong is in the exchange, never raised."""
        exchange = Exchange(request)
        call = Call(self._config, request)
        reusable = False
        try:
            connection, head = self._opener.open(call)
            read_to_end = self._read_reply(connection, head, request, exchange)
            reusable = read_to_end and head.keeps_alive() and not connection.unread
        except TransportError as error:
            exchange.failure = error.failure
        finally:
            exchange.duration = call.deadline.elapsed()
            if reusable:
                self._pool.give_back(
                    connection, ReplySort(head.status, exchange.events is not None)
                )
            elif call.connection:
                call.connection.close()
        return exchange

    def _read_reply(
        self, connection: Connection, head: Head, request: Request, exchange: Exchange
    ) -> bool:
        """Fills the exchange, and says whether the reply was read to its end."""
        limit = self._config.max_response_bytes
        connection.deadline.stage = "reading the reply's body"
        exchange.status = head.status
        exchange.headers = None if request.status_only else head.headers
        if request.websocket and head.status == 101:
            try:
                exchange.body = (
                    b"" if request.status_only else websocket.read_first_message(connection, limit)
                )
            finally:
                websocket.say_goodbye(connection)
            return False
        if request.status_only:
            return _discard(
                Body(connection, head, request.method, DISCARD_BYTES), connection.deadline
            )
        body = Body(connection, head, request.method, limit)
        _collect(body, connection.deadline, request, exchange)
        return body.ended and exchange.failure is None


def _discard(body: Body, deadline: Deadline) -> bool:
    deadline.shorten(DISCARD_SECONDS)
    with suppress(TransportError):
        for _ in body:
            pass
    return body.ended


def _collect(body: Body, deadline: Deadline, request: Request, exchange: Exchange) -> None:
    hang_up_after = request.hang_up_after
    collector = BodyCollector(exchange)
    stream_ended = False
    try:
        for piece in body:
            arrived = collector.feed(piece, deadline.elapsed())
            if exchange.failure:
                break
            # Looking at every event would add a third to the cost of a long stream.
            if not stream_ended and any(map(request.ends_stream, arrived[-8:])):
                stream_ended = True
                deadline.shorten(LINGER_SECONDS)
            heard_enough = hang_up_after is not None and len(exchange.events or ()) >= hang_up_after
            if heard_enough and not (stream_ended or body.ended):
                exchange.hung_up = True
                break
    except TransportError as error:
        if stream_ended and error.failure.kind == "timeout":
            exchange.left_open = True
        else:
            exchange.failure = error.failure
    collector.close()
