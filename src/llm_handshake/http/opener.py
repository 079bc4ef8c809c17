"""A urllib opener with one handler: no redirects, no proxy variables, no file: or ftp:, no added headers."""

from __future__ import annotations

import http.client
import urllib.request
from typing import Any

from ..config import Config
from .connection import Connection, Deadline, TransportError
from .dial import Dialer
from .exchange import Request
from .head import Head, read_head
from .pool import Pool
from .request import request_headers, request_target


class Call(urllib.request.Request):
    """A request on its way. Whoever opens it must close its connection, or give that back to the pool."""

    def __init__(self, config: Config, request: Request) -> None:
        super().__init__(
            config.base_url + request_target(config, request), request.body, method=request.method
        )
        self.headers = request_headers(
            config, request
        )  # `add_header` would change the case of their names
        self.deadline = Deadline(config.timeout)
        self.connection: Connection | None = None


def build_opener(config: Config, pool: Pool) -> urllib.request.OpenerDirector:
    opener = urllib.request.OpenerDirector()
    opener.add_handler(_KeepAliveHandler(config, pool))
    opener.add_handler(urllib.request.UnknownHandler())
    return opener


class _KeepAliveHandler(urllib.request.BaseHandler):
    """Stands in for urllib's own handlers, which force `Connection: close` and time each read separately."""

    def __init__(self, config: Config, pool: Pool) -> None:
        self._pool = pool
        self._dialer = Dialer(config)
        self._names_whole_url = config.proxy is not None and config.base_url.startswith("http:")

    def http_open(self, call: Call) -> tuple[Connection, Head]:
        message = _Serializer.serialize(
            call, call.full_url if self._names_whole_url else call.selector
        )
        reused = self._pool.take()
        call.deadline.restart()  # time spent watching an idle connection is not the server's
        call.connection = connection = reused or self._dialer.dial(call.deadline)
        connection.deadline = call.deadline
        call.deadline.stage = "sending the request"
        connection.send(message)
        call.deadline.stage = "waiting for the reply's headers"
        try:
            return connection, read_head(connection)
        except TransportError as error:
            if reused is None or error.failure.kind != "reset":
                raise
            self._pool.close()  # this server cannot be trusted with another
            raise TransportError(
                "reset", f"{error.failure.detail}, on a reused connection"
            ) from None

    https_open = http_open


class _Serializer(http.client.HTTPConnection):
    """Has http.client check and write a request, so that head and body can then leave in one packet."""

    message = b""

    def send(self, data: Any) -> None:
        self.message += data

    @classmethod
    def serialize(cls, call: Call, target: str) -> bytes:
        writer = cls("")
        writer.request(call.get_method(), target, call.data, {"Host": call.host, **call.headers})
        return writer.message
