"""Sockets: reads requests, and writes each Wire on its schedule."""

from __future__ import annotations

import os
import socket
import socketserver
import threading
import time
import zlib
from contextlib import nullcontext, suppress
from http.server import BaseHTTPRequestHandler
from typing import TYPE_CHECKING, Any

from .messages import Piece, Request, Wire, refusal

if TYPE_CHECKING:
    from .server import MockServer

MAX_REQUEST_BYTES = 16 * 1024 * 1024


class Listener(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128
    allow_reuse_address = os.name != "nt"  # on Windows it would let two servers share a port

    def __init__(self, port: int, mock: MockServer) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.mock = mock
        self._clients: set[socket.socket] = set()
        self._stopping = False
        self._thread = threading.Thread(target=self._accept, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        with socket.socket() as waker:  # serve_forever would notice only at its next poll
            waker.connect(self.server_address)
            self._thread.join()
        self.server_close()
        for client in self._clients.copy():
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self._stopping:
            self.handle_request()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._clients.add(request)
        return not self._stopping

    def close_request(self, request: Any) -> None:
        self._clients.discard(request)
        request.close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Listener

    def handle(self) -> None:
        with suppress(OSError):  # the client has gone
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing: the mock keeps its own list of requests."""

    def _serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            raw = self._read_body(headers)
        except ValueError:
            self.close_connection = True
            reply = refusal(f"The body is badly framed, or over {MAX_REQUEST_BYTES} bytes.").reply
            wire, slot = Wire(reply, 0, 0), None
        else:
            wire, slot = self.server.mock.answer(Request(self.command, self.path, headers, raw))
        if "gzip" in headers.get("accept-encoding", ""):
            _compress(wire)
        with slot or nullcontext():
            self._send(wire)
        if wire.ending != "complete":
            self.close_connection = True
        while wire.ending == "hang" and self.connection.recv(4096):
            pass

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _serve

    def _read_body(self, headers: dict[str, str]) -> bytes:
        if headers.get("transfer-encoding", "").lower() != "chunked":
            return self._read(int(headers.get("content-length", 0)), MAX_REQUEST_BYTES)
        body = bytearray()
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            body += self._read(size, MAX_REQUEST_BYTES - len(body))
            self.rfile.readline(2)
        self.rfile.readline(2)
        return bytes(body)

    def _read(self, size: int, room: int) -> bytes:
        if not 0 <= size <= room:
            raise ValueError(size)
        return self.rfile.read(size)

    def _send(self, wire: Wire) -> None:
        """Pauses count from the start, so that lateness does not add up."""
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
        headers, pieces = dict(wire.headers), wire.pieces
        if wire.raw:
            return pieces
        if wire.chunked:
            headers["Transfer-Encoding"] = "chunked"
            pieces = [
                Piece(b"%x\r\n%b\r\n" % (len(data), data) if data else b"", pause)
                for data, pause in pieces
            ]
            if wire.ending == "complete":
                pieces.append(Piece(b"0\r\n\r\n"))
        elif wire.status != 101:
            headers.setdefault("Content-Length", str(len(wire.data)))
        if self.close_connection:
            headers["Connection"] = "close"
        status = f"HTTP/1.1 {wire.status} {self.responses.get(wire.status, ('Unknown',))[0]}"
        head = "\r\n".join(
            [status, *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        )
        return [
            Piece(head.encode("latin-1"), wire.pause),
            *([] if self.command == "HEAD" else pieces),
        ]

    def _wait(self, due: float) -> None:
        """Sleeps on the socket, so that a client that leaves frees its slot at once."""
        if (remaining := due - time.perf_counter()) <= 0:
            return
        self.connection.settimeout(remaining)
        try:
            with suppress(TimeoutError):
                if not self.connection.recv(1, socket.MSG_PEEK):
                    raise ConnectionResetError
        finally:
            self.connection.settimeout(None)
        time.sleep(
            max(0.0, due - time.perf_counter())
        )  # left over only if the next request came early


def gzipped(data: bytes) -> bytes:
    packer = zlib.compressobj(wbits=31)
    return packer.compress(data) + packer.flush()


def _compress(wire: Wire) -> None:
    fixed = {"Content-Encoding", "Content-Length"} & wire.headers.keys()
    if (
        not (wire.streamed or wire.chunked or wire.raw or fixed)
        and wire.ending == "complete"
        and wire.data
    ):
        wire.headers["Content-Encoding"] = "gzip"
        wire.gather()
        wire.rewrite(gzipped)
