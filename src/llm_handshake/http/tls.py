"""TLS over a socket, with a timeout that always applies.

ssl.SSLSocket looks at its timeout only when there is nothing to read. A server that never stops
sending handshake messages would keep it inside OpenSSL for ever. Here OpenSSL works on memory
buffers, and we do the reads, one at a time.
"""

from __future__ import annotations

import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import TypeVar

_READ_SIZE = 64 * 1024

_Result = TypeVar("_Result")


class TlsSocket:
    """As much of a socket's interface as Connection uses."""

    def __init__(self, sock: socket.socket, context: ssl.SSLContext, host: str) -> None:
        self._socket = sock
        self._incoming = ssl.MemoryBIO()
        self._outgoing = ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)
        self._deadline = 0.0

    def settimeout(self, seconds: float) -> None:
        self._deadline = perf_counter() + seconds

    def do_handshake(self) -> None:
        try:
            self._complete(self._tls.do_handshake)
        finally:
            # Sends our last message, or our alert. If that fails, the next read will show it.
            with suppress(OSError):
                self._flush()

    def send(self, data: memoryview) -> int:
        count = self._complete(lambda: self._tls.write(data))
        self._flush()
        return count

    def recv(self, size: int) -> bytes:
        try:
            return self._complete(lambda: self._tls.read(size))
        except (ssl.SSLEOFError, ssl.SSLZeroReturnError):
            # Many servers close without close_notify. HTTP's framing shows if anything was lost.
            return b""

    def close(self) -> None:
        self._socket.close()

    def _complete(self, operation: Callable[[], _Result]) -> _Result:
        """Feeds OpenSSL from the socket until the operation succeeds."""
        out_of_time = False
        while True:
            with suppress(ssl.SSLWantReadError):
                return operation()
            if out_of_time:
                raise TimeoutError
            self._flush()
            # Even with no time left, what has already arrived is read once.
            out_of_time = self._apply_timeout() == 0
            try:
                data = self._socket.recv(_READ_SIZE)
            except BlockingIOError:
                raise TimeoutError from None
            if data:
                self._incoming.write(data)
            else:
                self._incoming.write_eof()

    def _flush(self) -> None:
        if self._outgoing.pending:
            self._apply_timeout()
            self._socket.sendall(self._outgoing.read())

    def _apply_timeout(self) -> float:
        left = max(self._deadline - perf_counter(), 0.0)
        self._socket.settimeout(left)
        return left
