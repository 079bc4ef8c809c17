"""One connection to the server, and the thread that passes its replies to the application.

Every byte is passed on first and parsed afterwards. So the application gets exactly what the
server sent, even when that is not valid HTTP, and the parser only finds where each reply ends.
"""

from __future__ import annotations

import socket
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from ...http.connection import Connection
from ...http.errors import TransportError
from ...http.exchange import Failure
from ...http.head import read_head
from ...http.incoming import IncomingReply
from .call import BUG, UPGRADED, Recording
from .passing import PassingConnection

NO_LIMIT = sys.maxsize

_NO_REPLY = Failure("reset", "the connection closed while waiting for the reply's headers")


class Link:
    """`report` gets each call once, when it has ended."""

    def __init__(
        self, server: Connection, application: socket.socket, report: Callable[[Recording], None]
    ) -> None:
        self.server = PassingConnection(server, application)
        self.ended_application = False  # the server hung up, and that was passed on
        self._application = application
        self._report = report
        self._lock = threading.Lock()
        self._waiting: deque[Recording] = deque()  # more than one only if the client pipelines
        self._takes_calls = True
        self._application_left = False
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self, first: Recording) -> None:
        self._waiting.append(first)
        self._thread.start()

    def take(self, recording: Recording) -> bool:
        """False if the call needs a new connection."""
        with self._lock:
            if self._takes_calls:
                self._waiting.append(recording)
            return self._takes_calls

    def hang_up(self) -> None:
        self._application_left = True
        self.server.shut_down()

    def close(self) -> None:
        self.hang_up()
        self._thread.join()
        self.server.close()

    def _run(self) -> None:
        was_idle = False
        try:
            was_idle = self._pass_replies()
        finally:
            # The end of an idle connection is not passed on. The application might learn of it
            # too late and lose a request. Its next call gets a new connection instead.
            if not was_idle and not self._application_left:
                self._end_application()
            self._stop_taking_calls()
            while self._waiting:
                self._finish(_NO_REPLY)

    def _pass_replies(self) -> bool:
        """Returns when the server has closed. True if it did so between calls."""
        while self._has_more():
            if not self._waiting or not self._pass_reply(self._waiting[0]):
                self._pass_the_rest()
                return False
        self._stop_taking_calls()
        return not self._waiting

    def _has_more(self) -> bool:
        self.server.deadline.stage = "waiting for the reply's headers"
        with suppress(TransportError):
            if not self.server.unread:
                self.server.buffer_more("reset")
        return bool(self.server.unread)

    def _pass_reply(self, recording: Recording) -> bool:
        """True if another reply can follow."""
        failure = None
        goes_on = False
        try:
            goes_on = self._record_reply(recording)
        except TransportError as error:
            failure = error.failure
        except Exception:  # no bug in parsing may break the relay
            recording.call.unjudged = BUG
        if not goes_on:
            self._stop_taking_calls()
        self._finish(failure)
        return goes_on

    def _record_reply(self, recording: Recording) -> bool:
        call = recording.call
        head = read_head(self.server)
        call.status, call.headers = head.status, head.headers
        if head.status == 101:
            call.unjudged = UPGRADED
        self.server.deadline.stage = "reading the reply's body"
        reply = IncomingReply(self.server, head, call.method)
        self.server.in_chunked_body = reply.is_chunked
        for piece in reply.pieces(NO_LIMIT):
            recording.add(call.reply, piece, self.server.received_at)
        self.server.in_chunked_body = False
        call.reply.ended = reply.ended or not self._application_left
        return reply.ended and head.keeps_alive()

    def _pass_the_rest(self) -> None:
        self._stop_taking_calls()
        with suppress(TransportError):
            while self.server.receive("cut"):
                pass

    def _stop_taking_calls(self) -> None:
        with self._lock:
            self._takes_calls = False

    def _finish(self, failure: Failure | None) -> None:
        recording = self._waiting.popleft()
        call = recording.call
        # A damaged reply is the server's fault even if the application left, as that may be why.
        is_damage = failure is not None and failure.kind in ("framing", "not_http")
        left_first = self._application_left and not self.ended_application
        if left_first and not call.reply.ended and not is_damage:
            call.abandoned = True
        else:
            call.failure = failure
        recording.finish()
        self._report(recording)

    def _end_application(self) -> None:
        self.ended_application = True
        with suppress(OSError):
            if self.server.was_reset:
                # This wakes the thread that reads the application, and that thread resets it.
                self._application.shutdown(socket.SHUT_RD)
            else:
                # An upload can still finish, so that the application gets to read an early reply.
                self._application.shutdown(socket.SHUT_WR)
