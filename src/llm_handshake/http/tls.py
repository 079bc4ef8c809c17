"""TLS over a socket, with a timeout that holds.

ssl.SSLSocket looks at its timeout only when the socket runs dry, so a server that never stops sending handshake
messages keeps it inside OpenSSL for ever. Here OpenSSL gets one read at a time.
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
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)
        self._ends = 0.0

    def settimeout(self, seconds: float) -> None:
        self._ends = perf_counter() + seconds

    def do_handshake(self) -> None:
        try:
            self._complete(self._tls.do_handshake)
        finally:
            with suppress(
                OSError
            ):  # the last message, or an alert that says why not; a read will tell the rest
                self._flush()

    def send(self, data: memoryview) -> int:
        count = self._complete(lambda: self._tls.write(data))
        self._flush()
        return count

    def recv(self, size: int) -> bytes:
        try:
            return self._complete(lambda: self._tls.read(size))
        except (ssl.SSLEOFError, ssl.SSLZeroReturnError):
            return b""  # many servers close without TLS's goodbye; HTTP's framing shows whether anything was lost

    def close(self) -> None:
        self._socket.close()

    def _complete(self, operation: Callable[[], _Result]) -> _Result:
        out_of_time = False
        while True:
            with suppress(ssl.SSLWantReadError):
                return operation()
            if out_of_time:
                raise TimeoutError
            self._flush()
            out_of_time = (
                not self._limit_wait()
            )  # even then, what has already arrived is looked at once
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
            self._limit_wait()
            self._socket.sendall(self._outgoing.read())

    def _limit_wait(self) -> float:
        left = max(self._ends - perf_counter(), 0.0)
        self._socket.settimeout(left)
        return left
