"""A urllib opener with one handler of our own.

urllib's default handlers follow redirects, read proxy variables, open file: and ftp: URLs, add
headers, force `Connection: close` and time each read separately. None of them is installed here.
"""

from __future__ import annotations

import http.client
import urllib.request
from typing import Any

from ..config import Config
from .connection import Connection, Deadline
from .dial import Dialer
from .errors import TransportError
from .exchange import Request
from .head import Head, read_head
from .incoming import IncomingReply
from .pool import Pool
from .request import request_headers, request_target


class OutgoingRequest(urllib.request.Request):
    """Whoever opens it must close it, or give its connection back to the pool."""

    def __init__(self, config: Config, request: Request, deadline: Deadline) -> None:
        url = config.base_url + request_target(config, request)
        super().__init__(url, request.body, method=request.method)
        # `add_header` would change the case of the names.
        self.headers = request_headers(config, request)
        self.deadline = deadline
        self.connection: Connection | None = None

    def close(self) -> None:
        if self.connection:
            self.connection.close()


def build_opener(config: Config, pool: Pool) -> urllib.request.OpenerDirector:
    opener = urllib.request.OpenerDirector()
    opener.add_handler(_KeepAliveHandler(config, pool))
    opener.add_handler(urllib.request.UnknownHandler())
    return opener


class _KeepAliveHandler(urllib.request.BaseHandler):
    def __init__(self, config: Config, pool: Pool) -> None:
        self._pool = pool
        self._dialer = Dialer(config)

    def http_open(self, request: OutgoingRequest) -> IncomingReply:
        target = request.full_url if self._dialer.needs_whole_url else request.selector
        message = _serialize(request, target)
        deadline = request.deadline
        reused = self._pool.take()
        deadline.restart()  # time spent watching an idle connection is not the server's
        connection = reused or self._dialer.dial(deadline)
        request.connection = connection
        connection.deadline = deadline
        deadline.stage = "sending the request"
        connection.send(message)
        deadline.stage = "waiting for the reply's headers"
        head = self._read_head(connection, is_reused=reused is not None)
        deadline.stage = "reading the reply's body"
        return IncomingReply(connection, head, request.get_method())

    https_open = http_open

    def _read_head(self, connection: Connection, is_reused: bool) -> Head:
        try:
            return read_head(connection)
        except TransportError as error:
            if not is_reused or error.failure.kind != "reset":
                raise
            self._pool.close()  # from now on, every request gets a new connection
            detail = f"{error.failure.detail}, on a reused connection"
            raise TransportError("reset", detail) from None


def _serialize(request: OutgoingRequest, target: str) -> bytes:
    """http.client checks and writes the request. Head and body can then leave in one packet."""
    writer = _MessageWriter("")
    headers = {"Host": request.host, **request.headers}
    writer.request(request.get_method(), target, request.data, headers)
    return writer.message


class _MessageWriter(http.client.HTTPConnection):
    """Keeps what it would have sent."""

    message = b""

    def send(self, data: Any) -> None:
        self.message += data
