"""One client's connection: reads its requests, and writes each Wire on time.

Requests are read by http.server and by the code here, never by the client's own parsers. That way
a bug in the client cannot be hidden by the same bug in the mock.
"""

from __future__ import annotations

import socket
import time
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from .messages import Piece, Request, Wire, refusal

MAX_REQUEST_BYTES = 16 * 1024 * 1024

# Returns what to send, and the slot to hold while sending it.
Answer = Callable[[Request], tuple[Wire, AbstractContextManager[object]]]


def serve(sock: socket.socket, answer: Answer) -> None:
    """Answers requests until the connection ends."""
    _Handler(sock, answer)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, sock: socket.socket, answer: Answer) -> None:
        self._answer = answer
        # This call serves the whole connection. It stores the server argument and never uses it.
        super().__init__(sock, sock.getpeername(), None)  # type: ignore[arg-type]

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing: the mock keeps its own list of requests."""

    def _serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        wire, slot = self._read_and_answer(headers)
        if "gzip" in headers.get("accept-encoding", ""):
            _compress(wire)
        with slot:
            self._send(wire)
        if wire.ending != "complete":
            self.close_connection = True
        while wire.ending == "hang" and self.connection.recv(4096):
            pass  # until the client gives up

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _serve

    def _read_and_answer(
        self, headers: dict[str, str]
    ) -> tuple[Wire, AbstractContextManager[object]]:
        try:
            body = self._read_body(headers)
        except ValueError:
            self.close_connection = True
            reply = refusal(f"The body is badly framed, or over {MAX_REQUEST_BYTES} bytes.").reply
            return Wire(reply, 0, 0), nullcontext()
        return self._answer(Request(self.command, self.path, headers, body))

    def _read_body(self, headers: dict[str, str]) -> bytes:
        if headers.get("transfer-encoding", "").lower() != "chunked":
            return self._read(int(headers.get("content-length", 0)), MAX_REQUEST_BYTES)
        body = bytearray()
        while True:
            size_line = self.rfile.readline(100)
            size = int(size_line.partition(b";")[0], 16)
            body += self._read(size, MAX_REQUEST_BYTES - len(body))
            self.rfile.readline(2)
            if size == 0:
                return bytes(body)

    def _read(self, size: int, room: int) -> bytes:
        if not 0 <= size <= room:
            raise ValueError(size)
        return self.rfile.read(size)

    def _send(self, wire: Wire) -> None:
        """Each piece is due at a time counted from the start, so that delays do not add up."""
        due = time.perf_counter()
        ready: list[bytes] = []
        try:
            for piece in self._framed(wire):
                if piece.pause:
                    self.connection.sendall(b"".join(ready))
                    ready.clear()
                    due += piece.pause
                    self._wait(due)
                ready.append(piece.data)
            self.connection.sendall(b"".join(ready))
        except OSError:
            if wire.on_hangup:
                wire.on_hangup()
            raise

    def _framed(self, wire: Wire) -> list[Piece]:
        if wire.raw:
            return wire.pieces
        head = Piece(self._head(wire), wire.pause)
        if self.command == "HEAD":
            return [head]
        if not wire.chunked:
            return [head, *wire.pieces]
        chunks = [Piece(_chunk(data), pause) for data, pause in wire.pieces]
        if wire.ending in ("complete", "close"):
            chunks.append(Piece(b"0\r\n\r\n"))
        return [head, *chunks]

    def _head(self, wire: Wire) -> bytes:
        headers = dict(wire.headers)
        if wire.chunked:
            headers["Transfer-Encoding"] = "chunked"
        elif wire.status != 101:
            headers.setdefault("Content-Length", str(len(wire.data)))
        if self.close_connection:
            headers["Connection"] = "close"
        phrase, _ = self.responses.get(wire.status, ("Unknown", ""))
        lines = [f"HTTP/1.1 {wire.status} {phrase}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        return "\r\n".join(lines).encode("latin-1") + b"\r\n\r\n"

    def _wait(self, due: float) -> None:
        """Sleeps on the socket, so that a client that leaves frees its slot at once."""
        remaining = due - time.perf_counter()
        if remaining <= 0:
            return
        self.connection.settimeout(remaining)
        try:
            with suppress(TimeoutError):
                if not self.connection.recv(1, socket.MSG_PEEK):
                    raise ConnectionResetError
        finally:
            self.connection.settimeout(None)
        # Time is left only if the client sent its next request early.
        time.sleep(max(0.0, due - time.perf_counter()))


def _chunk(data: bytes) -> bytes:
    if not data:
        return b""  # an empty chunk would end the body
    return b"%x\r\n%b\r\n" % (len(data), data)


def gzipped(data: bytes) -> bytes:
    packer = zlib.compressobj(wbits=31)
    return packer.compress(data) + packer.flush()


def _compress(wire: Wire) -> None:
    """Compresses a plain reply, unless a fault has changed how it is sent."""
    if wire.streamed or wire.chunked or wire.raw or wire.ending != "complete" or not wire.data:
        return
    if "Content-Encoding" in wire.headers or "Content-Length" in wire.headers:
        return
    wire.headers["Content-Encoding"] = "gzip"
    wire.gather()
    wire.rewrite(gzipped)
