"""Opens a connection within the request's deadline: DNS, TCP, a proxy's tunnel and TLS."""

from __future__ import annotations

import socket
import ssl
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import urlsplit

from ..common.errors import InputError
from ..common.redact import Redactor
from ..config import Config
from .connection import Connection, Deadline, reason
from .errors import TransportError
from .head import read_head
from .tls import TlsSocket

# OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH.
_WRONG_HOST_CODES = (62, 64)


class Dialer:
    """Connects to the one server that the configuration names."""

    def __init__(self, config: Config) -> None:
        self._host, self._port = _address(config.base_url)
        self._proxy = _address(config.proxy) if config.proxy else None
        self._tls = _tls_context(config)
        # Without a tunnel, a proxy learns the server from the request line.
        self.needs_whole_url = self._proxy is not None and self._tls is None

    def dial(self, deadline: Deadline) -> Connection:
        with ExitStack() as on_failure:
            if self._proxy:
                connection = _connect_to_proxy(*self._proxy, deadline)
            else:
                connection = _connect(self._host, self._port, deadline, "the server")
            on_failure.callback(connection.close)
            if self._tls:
                if self._proxy:
                    _open_tunnel(connection, self._host, self._port)
                _start_tls(connection, self._tls, self._host)
            on_failure.pop_all()
        return connection


def _address(url: str) -> tuple[str, int]:
    parts = urlsplit(url.strip())
    default_port = 443 if parts.scheme == "https" else 80
    return parts.hostname or "", parts.port or default_port


def _tls_context(config: Config) -> ssl.SSLContext | None:
    if not config.base_url.startswith("https:"):
        if config.ca_file is not None:
            # A bad file is still reported. This context skips the system's roots, which take 25 ms.
            _trust(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), config)
        return None
    context = ssl.create_default_context()  # its own `cafile` would replace the system's roots
    context.set_alpn_protocols(["http/1.1"])
    if config.ca_file is not None:
        _trust(context, config)
    return context


def _trust(context: ssl.SSLContext, config: Config) -> None:
    shown = Redactor(config.secrets())(repr(config.ca_file))
    try:
        context.load_verify_locations(config.ca_file)
    except (ssl.SSLError, ValueError):
        message = f"--ca-file {shown} is not a PEM file of certificates (BEGIN CERTIFICATE)"
        raise InputError(message) from None
    except OSError as error:
        raise InputError(f"--ca-file {shown} cannot be read: {reason(error)}") from None


def _resolve(host: str, port: int, deadline: Deadline) -> Sequence[Any]:
    """getaddrinfo has no timeout, so it runs in a thread that can be left behind."""
    answers: SimpleQueue[Sequence[Any] | OSError] = SimpleQueue()

    def look_up() -> None:
        try:
            answers.put(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        except OSError as error:
            answers.put(error)

    threading.Thread(target=look_up, daemon=True).start()
    try:
        answer = answers.get(timeout=deadline.remaining())
    except Empty:
        raise deadline.expired() from None
    if isinstance(answer, OSError):
        raise TransportError("dns", reason(answer))
    return answer


def _connect(host: str, port: int, deadline: Deadline, peer: str) -> Connection:
    deadline.stage = f"looking up {peer}"
    addresses = _resolve(host, port, deadline)
    deadline.stage = f"connecting to {peer}"
    failure = TransportError("dns", "the name has no address")
    for tried, (family, kind, protocol, _, address) in enumerate(addresses):
        # Each address gets a share of the time, so that a dead IPv6 route leaves some for IPv4.
        share = deadline.remaining() / min(len(addresses) - tried, 3)
        try:
            with ExitStack() as on_failure:
                sock = on_failure.enter_context(socket.socket(family, kind, protocol))
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                sock.settimeout(share)
                sock.connect(address)
                on_failure.pop_all()
            return Connection(sock, deadline)
        except TimeoutError:
            failure = deadline.expired()
        except OSError as error:
            failure = TransportError("connect", reason(error))
    raise failure


def _connect_to_proxy(host: str, port: int, deadline: Deadline) -> Connection:
    try:
        return _connect(host, port, deadline, "the proxy")
    except TransportError as error:
        raise _blame_proxy(error) from None


def _open_tunnel(connection: Connection, host: str, port: int) -> None:
    """The proxy learns only the host and port. The request and its key go inside TLS."""
    connection.deadline.stage = "waiting for the proxy's tunnel"
    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        connection.send(f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n\r\n".encode())
        status = read_head(connection).status
    except TransportError as error:
        raise _blame_proxy(error) from None
    if not 200 <= status < 300:
        raise TransportError("proxy", f"it answered CONNECT with status {status}")
    # Bytes from before the handshake must never be taken for the server's reply.
    connection.unread.clear()


def _blame_proxy(error: TransportError) -> TransportError:
    if error.failure.kind == "timeout":
        return error
    return TransportError("proxy", error.failure.detail)


def _start_tls(connection: Connection, context: ssl.SSLContext, host: str) -> None:
    connection.deadline.stage = "waiting for the TLS handshake"
    try:
        assert isinstance(connection.socket, socket.socket)
        secured = TlsSocket(connection.socket, context, host.rstrip("."))
        connection.socket = secured
        secured.settimeout(connection.deadline.remaining())
        secured.do_handshake()
    except TimeoutError:
        raise connection.deadline.expired() from None
    except ssl.SSLCertVerificationError as error:
        if error.verify_code in _WRONG_HOST_CODES:
            raise TransportError("tls_hostname", error.verify_message) from None
        raise TransportError("tls_untrusted", error.verify_message) from None
    except OSError as error:
        raise TransportError("tls", reason(error)) from None
