"""A socket whose every operation ends by one deadline, and the error that all of transport raises."""

from __future__ import annotations

import socket
import ssl
from contextlib import suppress
from time import perf_counter

from .exchange import Failure, FailureKind
from .tls import TlsSocket

READ_SIZE = 64 * 1024


class TransportError(Exception):
    """Ends an exchange. `Client.send` turns it into the exchange's failure."""

    def __init__(self, kind: FailureKind, detail: str) -> None:
        super().__init__(detail)
        self.failure = Failure(kind, detail)


def reason(error: OSError) -> str:
    """The operating system's or OpenSSL's words for an error, which hold nothing that a server wrote."""
    if isinstance(error, ssl.SSLError):
        return (getattr(error, "reason", None) or "connection closed").lower().replace("_", " ")
    return error.strerror or type(error).__name__


class Deadline:
    """The time that one request may take, and what it is doing meanwhile."""

    def __init__(self, seconds: float) -> None:
        self.stage = "starting"
        self._seconds = seconds
        self._started = perf_counter()

    def restart(self) -> None:
        self._started = perf_counter()

    def elapsed(self) -> float:
        return perf_counter() - self._started

    def shorten(self, seconds_from_now: float) -> None:
        self._seconds = min(self._seconds, self.elapsed() + seconds_from_now)

    def remaining(self) -> float:
        """The seconds left. Raises when there are none."""
        left = self._seconds - self.elapsed()
        if left <= 0:
            raise self.expired()
        return left

    def expired(self) -> TransportError:
        return TransportError("timeout", f"while {self.stage}")


class Connection:
    """A socket's own timeout starts afresh with each call, so it is set to the time left before every one."""

    def __init__(self, sock: socket.socket, deadline: Deadline) -> None:
        self.socket: socket.socket | TlsSocket = sock
        self.deadline = deadline
        self.unread = bytearray()  # received, and not yet taken

    def send(self, data: bytes) -> None:
        """Sends all of it, unless the server closes first: it may have replied early, and reading will tell."""
        view = memoryview(data)
        try:
            while view:
                self.socket.settimeout(self.deadline.remaining())
                view = view[self.socket.send(view) :]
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
        """Whether an idle connection stays open, with nothing to read, for so long. If not, it is spent."""
        try:
            self.socket.settimeout(seconds)
            self.socket.recv(1)
        except OSError as error:
            return isinstance(error, (TimeoutError, BlockingIOError))
        return False

    def close(self) -> None:
        with suppress(OSError):
            self.socket.close()

    def _recv(self, if_reset: FailureKind) -> bytes:
        try:
            self.socket.settimeout(self.deadline.remaining())
            return self.socket.recv(READ_SIZE)
        except TimeoutError:
            raise self.deadline.expired() from None
        except OSError as error:
            in_tls = isinstance(error, ssl.SSLError) and error.errno == ssl.SSL_ERROR_SSL
            raise TransportError(
                "tls" if in_tls else if_reset, f"{reason(error)} while {self.deadline.stage}"
            ) from None
