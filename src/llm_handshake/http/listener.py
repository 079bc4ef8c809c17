"""Accepts connections on loopback, and serves each on a thread of its own.

It reads and writes nothing itself. The mock uses it, and the mock must share no parser or rule
with the client, so this module imports nothing else from this package.
"""

from __future__ import annotations

import os
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..common.errors import InputError

HOST = "127.0.0.1"


class Listener:
    """Calls `serve` with each connection, and closes it afterwards. Port 0 is any free port."""

    def __init__(self, port: int, serve: Callable[[socket.socket], object]) -> None:
        try:
            self._server = _Server(port, serve)
        except OSError as error:
            raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
        self.port: int = self._server.server_address[1]
        self._thread = threading.Thread(target=self._server.accept_until_stopped, daemon=True)

    def __enter__(self) -> Listener:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Also shuts down the open connections, which wakes any thread that waits on one."""
        self._server.is_stopping = True
        # A connection wakes the thread at once. `serve_forever` would wait for its next poll.
        with socket.socket() as waker:
            waker.connect((HOST, self.port))
            self._thread.join()
        self._server.server_close()
        for client in self._server.clients.copy():
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128
    allow_reuse_address = os.name != "nt"  # on Windows it would let two servers share a port

    def __init__(self, port: int, serve: Callable[[socket.socket], object]) -> None:
        super().__init__((HOST, port), socketserver.BaseRequestHandler)
        self.clients: set[socket.socket] = set()
        self.is_stopping = False
        self._serve = serve

    def accept_until_stopped(self) -> None:
        while not self.is_stopping:
            self.handle_request()

    # socketserver calls these three, in this order. Its `request` is a client's socket.

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self.clients.add(request)
        return not self.is_stopping

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError):  # the client has gone
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._serve(request)

    def close_request(self, request: Any) -> None:
        self.clients.discard(request)
        request.close()
