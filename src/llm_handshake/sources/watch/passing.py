"""The server's side of a link, which sends the application whatever it receives.

The application often wakes on the core that the relay is using, and must then wait until the
relay sleeps again. So even work that comes after the send delays an event. Within a stream, the
relay therefore only receives and sends, and the parser gets the events later, several at a time.
"""

from __future__ import annotations

import socket
from collections import deque
from time import perf_counter

from ...http.connection import NO_DEADLINE, READ_SIZE, Connection, Deadline
from ...http.exchange import FailureKind

# An event's blank line, and then the end of its chunk. A chunked body cannot end so.
_END_OF_EVENT = b"\n\n\r\n"
_MOST_UNPARSED_READS = 16


class PassingConnection(Connection):
    def __init__(self, server: Connection, application: socket.socket) -> None:
        super().__init__(server.socket, Deadline(NO_DEADLINE))
        self.socket.settimeout(None)
        self.in_chunked_body = False  # the parser sets this
        self.received_at = 0.0  # of the bytes that the parser took last, by perf_counter
        self.was_reset = False
        self._application = application
        self._unparsed: deque[tuple[float, bytes | OSError]] = deque()

    def _recv(self, if_reset: FailureKind) -> bytes:
        if not self._unparsed:
            self._pass_on(_MOST_UNPARSED_READS if self.in_chunked_body else 1)
        self.received_at, received = self._unparsed.popleft()
        if isinstance(received, OSError):
            self.was_reset = True
            raise self._lost(received, if_reset)
        return received

    def _pass_on(self, most_reads: int) -> None:
        """Returns early after a read that may be the reply's last."""
        for _ in range(most_reads):
            try:
                data = self.socket.recv(READ_SIZE)
            except OSError as error:
                self._unparsed.append((perf_counter(), error))
                return
            self._unparsed.append((perf_counter(), data))
            try:
                self._application.sendall(data)
            except OSError:
                return  # the application has left, and the thread that reads it will notice
            if not data.endswith(_END_OF_EVENT):
                return
