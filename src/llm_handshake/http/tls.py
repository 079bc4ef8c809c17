"""TLS over a socket, with a timeout that always applies.

ssl.SSLSocket looks at its timeout only when there is nothing to read. A server that never stops
sending handshake messages would keep it inside OpenSSL for ever. Here OpenSSL works on memory
buffers, and we do the reads, one at a time.
"""

from __future__ import annotations

import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import TypeVar

_READ_SIZE = 64 * 1024

_Result = TypeVar("_Result")


class TlsSocket:
    """As much of a socket's interface as Connection uses.

    One thread may send while another receives, if there is no timeout.
    """

    def __init__(self, sock: socket.socket, context: ssl.SSLContext, host: str) -> None:
        self._socket = sock
        self._incoming = ssl.MemoryBIO()
        self._outgoing = ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)
        self._deadline: float | None = 0.0
        self._in_openssl = threading.Lock()  # never held while waiting on the socket
        self._sending = threading.RLock()  # keeps the records in order

    def settimeout(self, seconds: float | None) -> None:
        self._deadline = None if seconds is None else perf_counter() + seconds

    def gettimeout(self) -> float | None:
        return None if self._deadline is None else self._deadline - perf_counter()

    def do_handshake(self) -> None:
        try:
            self._complete(self._tls.do_handshake)
        finally:
            # Sends our last message, or our alert. If that fails, the next read will show it.
            with suppress(OSError):
                self._flush()

    def send(self, data: memoryview) -> int:
        with self._sending:
            count = self._complete(lambda: self._tls.write(data))
            self._flush()
        return count

    def recv(self, size: int) -> bytes:
        try:
            return self._complete(lambda: self._tls.read(size))
        except (ssl.SSLEOFError, ssl.SSLZeroReturnError):
            # Many servers close without close_notify. HTTP's framing shows if anything was lost.
            return b""

    def shutdown(self, how: int) -> None:
        self._socket.shutdown(how)

    def close(self) -> None:
        self._socket.close()

    def _complete(self, operation: Callable[[], _Result]) -> _Result:
        """Feeds OpenSSL from the socket until the operation succeeds."""
        out_of_time = False
        while True:
            with self._in_openssl, suppress(ssl.SSLWantReadError):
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
            with self._in_openssl:
                if data:
                    self._incoming.write(data)
                else:
                    self._incoming.write_eof()

    def _flush(self) -> None:
        # A thread that receives must not wait for one that sends: the peer may be waiting for it.
        if not self._sending.acquire(blocking=False):
            return
        try:
            with self._in_openssl:
                records = self._outgoing.read()
            if records:
                self._apply_timeout()
                self._socket.sendall(records)
        finally:
            self._sending.release()

    def _apply_timeout(self) -> float | None:
        left = None
        if self._deadline is not None:
            left = max(self._deadline - perf_counter(), 0.0)
        self._socket.settimeout(left)
        return left
