"""Reads the application's requests, and passes them to the server as they arrive.

Each connection of the application has a connection of its own to the server, and two threads: this
one for requests, and a Link's for replies. Each thread always waits on its own side, so a hang-up
or an early reply is seen at once. There is no pool, and no deadline once the server is reached.
"""

from __future__ import annotations

import os
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from ...config import Config
from ...config.endpoint import origin
from ...http.chunked import LAST_CHUNK, as_chunk
from ...http.connection import NO_DEADLINE, Connection, Deadline
from ...http.dial import Dialer
from ...http.errors import TransportError
from ...http.head import RequestHead, read_request_head
from ...http.incoming import IncomingBody
from . import guard
from .call import Budget, Call, Recording, Unjudged
from .link import NO_LIMIT, Link

CONNECT_SECONDS = 60

_DRAIN_SECONDS = 1  # to read what is left of a request that gets no further
_STOP_SECONDS = 2
_RESET_ON_CLOSE = struct.pack("hh" if os.name == "nt" else "ii", 1, 0)


class Relay:
    """Give `serve` to a Listener. `report` gets each call when it ends, and must not block."""

    def __init__(self, config: Config, report: Callable[[Recording], None]) -> None:
        self.base_url = config.base_url
        self.dialer = Dialer(config)
        self.budget = Budget()
        self.report = report
        self._sessions: set[_Session] = set()
        self._changed = threading.Condition()

    def serve(self, sock: socket.socket) -> None:
        session = _Session(self, sock)
        with self._changed:
            self._sessions.add(session)
        try:
            session.run()
        finally:
            with self._changed:
                self._sessions.discard(session)
                self._changed.notify_all()

    def stop(self) -> None:
        """Call it after the listener has stopped. The calls that are still open are abandoned."""
        with self._changed:
            for session in self._sessions:
                if session.link:
                    session.link.hang_up()
            self._changed.wait_for(lambda: not self._sessions, _STOP_SECONDS)

    def head_for_server(self, head: RequestHead) -> bytes:
        head = guard.for_server(head, urlsplit(self.base_url).netloc)
        if self.dialer.needs_whole_url:
            head = head._replace(target=origin(self.base_url) + head.target)
        return head.to_bytes()


class _Session:
    def __init__(self, relay: Relay, sock: socket.socket) -> None:
        self.link: Link | None = None
        self._relay = relay
        self._socket = sock
        self._application = Connection(sock, Deadline(NO_DEADLINE))

    def run(self) -> None:
        try:
            with suppress(TransportError):  # the application has left
                while self._pass_request():
                    pass
        finally:
            self._close()

    def _close(self) -> None:
        if self.link is None:
            return
        self.link.hang_up()
        if self.link.ended_application and self.link.server.was_reset:
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
        else:
            self._application.shut_down()  # the link may be waiting to send
        self.link.close()
        self._application.close()

    def _pass_request(self) -> bool:
        """True if another request can follow."""
        try:
            head = read_request_head(self._application)
            body = IncomingBody(self._application, head.headers)
            pieces = body.pieces(NO_LIMIT)
        except TransportError as error:
            if error.failure.kind != "reset":
                self._refuse(Call("", "", {}), guard.MALFORMED)
            return False
        call = Call(head.method, head.target, head.headers)
        refusal = guard.refusal_of(head, self._relay.base_url)
        if refusal:
            self._refuse(call, refusal)
            return False
        recording = Recording(call, self._relay.budget)
        link = self._link_for(recording)
        if link is None:
            self._drain()
            return False
        for data in _message(self._relay.head_for_server(head), body, pieces, recording):
            link.server.send(data)
        if "upgrade" in head.headers:
            self._pass_other_protocol(link, recording)
        return True

    def _link_for(self, recording: Recording) -> Link | None:
        """None if the server cannot be reached. The application then sees a closed connection."""
        if self.link:
            if self.link.take(recording):
                return self.link
            self.link.close()
            if self.link.ended_application:
                return None  # no reply could get back
        try:
            server = self._relay.dialer.dial(Deadline(CONNECT_SECONDS))
        except TransportError as error:
            recording.call.failure = error.failure
            recording.finish()
            self._relay.report(recording)
            return None
        link = Link(server, self._socket, self._relay.report)
        link.start(recording)
        self.link = link
        return link

    def _pass_other_protocol(self, link: Link, recording: Recording) -> None:
        """Returns only if the server has declined the upgrade."""
        if not self._application.unread:
            self._application.buffer_more("reset")
        recording.finished.wait()
        while recording.call.status == 101:
            link.server.send(self._application.receive("reset"))
            self._application.buffer_more("reset")

    def _refuse(self, call: Call, refusal: Unjudged) -> None:
        call.unjudged = refusal
        self._relay.report(Recording(call, self._relay.budget))
        self._application.send(guard.refusal_reply(refusal))
        self._drain()

    def _drain(self) -> None:
        """To close with unread bytes would reset the connection, and could lose our reply."""
        self._application.shut_down(socket.SHUT_WR)
        self._application.deadline.shorten(_DRAIN_SECONDS)
        while self._application.receive("reset"):
            pass


def _message(
    head: bytes, body: IncomingBody, pieces: Iterator[bytes], recording: Recording
) -> Iterator[bytes]:
    """The request, in parts to send. Each is recorded first, since the reply may follow at once.

    We write the chunk framing ourselves, so that the server finds the same ends as we did.
    """
    yield head
    for piece in pieces:
        recording.add(recording.call.request, piece, time.perf_counter())
        if body.ended:
            recording.end_request()
        yield as_chunk(piece) if body.is_chunked else piece
    recording.end_request()
    if body.is_chunked:
        yield LAST_CHUNK
