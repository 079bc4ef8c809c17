"""A socket whose operations all end by one deadline.

A socket's own timeout starts again with each call, so a slow server could hold a request for
ever. Here the timeout is set to the time that is left, before every call.
"""

from __future__ import annotations

import math
import socket
import ssl
from contextlib import suppress
from time import perf_counter

from .errors import TransportError
from .exchange import FailureKind
from .tls import TlsSocket

READ_SIZE = 64 * 1024
NO_DEADLINE = math.inf


def reason(error: OSError) -> str:
    """The operating system's or OpenSSL's words for an error. No server's text is in them."""
    if isinstance(error, ssl.SSLError):
        code = getattr(error, "reason", None) or "connection closed"
        return code.lower().replace("_", " ")
    return error.strerror or type(error).__name__


class Deadline:
    """The time that one request may take, and the stage that the request has reached.

    With NO_DEADLINE seconds, reads and writes wait for ever. Connecting needs a real deadline.
    """

    def __init__(self, seconds: float) -> None:
        self.stage = "starting"
        self._seconds = seconds
        self.started = perf_counter()

    def restart(self) -> None:
        self.started = perf_counter()

    def elapsed(self) -> float:
        return perf_counter() - self.started

    def shorten(self, seconds_from_now: float) -> None:
        self._seconds = min(self._seconds, self.elapsed() + seconds_from_now)

    def remaining(self) -> float:
        """The seconds left. Raises when there are none."""
        left = self._seconds - self.elapsed()
        if left <= 0:
            raise self.expired()
        return left

    def timeout(self) -> float | None:
        """As `remaining`, in the form that a socket takes."""
        left = self.remaining()
        return None if left == NO_DEADLINE else left

    def check(self) -> None:
        """Raises if the time is over."""
        self.remaining()

    def expired(self) -> TransportError:
        return TransportError("timeout", f"while {self.stage}")


class Connection:
    """Each method that reads is told which kind of failure a lost connection would be."""

    def __init__(self, sock: socket.socket | TlsSocket, deadline: Deadline) -> None:
        self.socket: socket.socket | TlsSocket = sock
        self.deadline = deadline
        self.unread = bytearray()  # received, and not yet taken

    def send(self, data: bytes) -> None:
        """A server that closes first is no error here. It may have replied early."""
        view = memoryview(data)
        try:
            while view:
                self._apply_deadline()
                sent = self.socket.send(view)
                view = view[sent:]
        except TimeoutError:
            raise self.deadline.expired() from None
        except OSError:
            return

    def receive(self, if_reset: FailureKind) -> bytes:
        """The next bytes as soon as there are any; empty once the server has closed."""
        if self.unread:
            data = bytes(self.unread)
            self.unread.clear()
            return data
        return self._recv(if_reset)

    def buffer_more(self, if_closed: FailureKind) -> None:
        """Adds at least a byte to `unread`."""
        data = self._recv(if_closed)
        if not data:
            raise TransportError(if_closed, f"the connection closed while {self.deadline.stage}")
        self.unread += data

    def take(self, count: int, if_closed: FailureKind) -> bytes:
        while len(self.unread) < count:
            self.buffer_more(if_closed)
        data = bytes(self.unread[:count])
        del self.unread[:count]
        return data

    def stays_quiet(self, seconds: float) -> bool:
        """Whether it stays open and silent for this long. If not, it must not be used again."""
        try:
            self.socket.settimeout(seconds)
            self.socket.recv(1)
        except OSError as error:
            return isinstance(error, (TimeoutError, BlockingIOError))
        return False

    def closes_within(self, seconds: float) -> bool:
        """For a connection that is idle. Bytes that arrive instead are kept in `unread`."""
        try:
            self.socket.settimeout(seconds)
            data = self.socket.recv(1)
        except OSError as error:
            return isinstance(error, ConnectionError)
        self.unread += data
        return not data

    def shut_down(self, how: int = socket.SHUT_RDWR) -> None:
        """Unlike `close`, this wakes another thread that waits on the connection."""
        with suppress(OSError):
            self.socket.shutdown(how)

    def close(self) -> None:
        with suppress(OSError):
            self.socket.close()

    def _apply_deadline(self) -> None:
        timeout = self.deadline.timeout()
        if timeout != self.socket.gettimeout():  # a relay has none, and saves a system call
            self.socket.settimeout(timeout)

    def _recv(self, if_reset: FailureKind) -> bytes:
        try:
            self._apply_deadline()
            return self.socket.recv(READ_SIZE)
        except TimeoutError:
            raise self.deadline.expired() from None
        except OSError as error:
            raise self._lost(error, if_reset) from None

    def _lost(self, error: OSError, if_reset: FailureKind) -> TransportError:
        detail = f"{reason(error)} while {self.deadline.stage}"
        if isinstance(error, ssl.SSLError) and error.errno == ssl.SSL_ERROR_SSL:
            return TransportError("tls", detail)
        return TransportError(if_reset, detail)
