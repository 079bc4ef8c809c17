"""Loopback servers that say exactly the bytes they are given, however wrong, and a proxy.

    with Server(reply(b"{}"), tls="localhost") as server:   # answers every request so
    with Server(head(), drip(b"data: 1\\n\\n"), reset):       # runs these steps for each request

A step is bytes to send, or a function of the Peer. After its last step a server waits for the next
request, so a reply that stops short hangs unless `close` or `reset` follows it.
"""

import functools
import itertools
import select
import socket
import ssl
import struct
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from tests import ROOT

TLS = ROOT / "fixtures" / "tls"
CA_FILE = str(TLS / "ca.pem")
LAST_CHUNK = b"0\r\n\r\n"


class Received(NamedTuple):
    method: str
    target: str
    headers: dict  # names as they were sent
    body: bytes
    raw: bytes


class Peer:
    """The server's end of one connection."""

    def __init__(self, sock, stopping):
        self.socket = sock
        self.stopping = stopping
        self.request = None

    def send(self, data):
        self.socket.sendall(data)

    def sleep(self, seconds):
        if self.stopping.wait(seconds):
            raise ConnectionAbortedError

    def read_request(self, with_body=True):
        with self.socket.makefile("rb") as stream:
            lines = list(itertools.takewhile(bytes.strip, stream))
            if not lines or b" HTTP/1." not in lines[0]:
                raise ConnectionAbortedError
            method, target, _ = lines[0].decode().split()
            headers = dict(line.decode().rstrip("\r\n").split(": ", 1) for line in lines[1:])
            body = stream.read(int(headers.get("Content-Length", 0))) if with_body else b""
        self.request = Received(method, target, headers, body, b"".join(lines) + b"\r\n" + body)
        return self.request

    def run(self, steps):
        for step in steps:
            if callable(step):
                step(self)
            else:
                self.send(step)


class Server:
    """Runs its steps for each request. With `raw`, it runs them on connecting and reads nothing.

    `tls` names a certificate in fixtures/tls. `requests` and `connections` say what it has seen.
    """

    def __init__(self, *steps, tls=None, raw=False):
        self.requests = []
        self.connections = 0
        self._steps = steps
        self._raw = raw
        self._tls = tls and _server_context(tls)
        self._stopping = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self.port = self._listener.getsockname()[1]
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/v1"
        self._acceptor = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self):
        self._acceptor.start()
        return self

    def __exit__(self, *exception):
        self._stopping.set()
        with socket.create_connection(("127.0.0.1", self.port)):  # wakes accept(), on every system
            self._acceptor.join()
        self._listener.close()

    def _accept(self):
        while True:
            sock, _ = self._listener.accept()
            if self._stopping.is_set():
                sock.close()
                return
            self.connections += 1
            threading.Thread(
                target=self._serve, args=(Peer(sock, self._stopping),), daemon=True
            ).start()

    def _serve(self, peer):
        with suppress(OSError):  # the client left, or a step ended the connection
            peer.socket.settimeout(30)
            peer.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                peer.socket = self._tls.wrap_socket(
                    peer.socket, server_side=True, do_handshake_on_connect=False
                )
                peer.socket.do_handshake()
            while not self._raw:
                self.requests.append(peer.read_request())
                peer.run(self._steps)
            peer.run(self._steps)
        peer.socket.close()


class Proxy(Server):
    """Relays CONNECT tunnels and absolute-form requests to 127.0.0.1. Its URL is `origin`."""

    def __init__(self):
        super().__init__(_relay)


def _relay(peer):
    is_tunnel = peer.request.method == "CONNECT"
    target = urlsplit(f"//{peer.request.target}" if is_tunnel else peer.request.target)
    with socket.create_connection(("127.0.0.1", target.port)) as upstream:
        if is_tunnel:
            peer.send(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            upstream.sendall(peer.request.raw.replace(f"http://{target.netloc}".encode(), b"", 1))
        while True:
            source = select.select([peer.socket, upstream], [], [])[0][0]
            if source is peer.socket and not is_tunnel:
                return  # the next request, which needs the same rewriting
            data = source.recv(65536)
            if not data:
                close(peer)
            (peer.socket if source is upstream else upstream).sendall(data)


@functools.cache
def _server_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(TLS / f"{certificate}.pem", TLS / "server.key")
    return context


def unused_port():
    """A loopback port that was ours a moment ago, and now refuses connections."""
    with socket.create_server(("127.0.0.1", 0)) as sock:
        return sock.getsockname()[1]


def side_by_side(function, cases):
    """`function` of each value in a dict, by key. The calls run at once, to share their waits."""
    with ThreadPoolExecutor(len(cases)) as pool:
        return dict(zip(cases, pool.map(function, cases.values()), strict=True))


# Bytes to send.


def head(*headers, status=200):
    return "".join(f"{line}\r\n" for line in (f"HTTP/1.1 {status} Status", *headers, "")).encode(
        "latin-1"
    )


def reply(body, *headers, status=200):
    return head(f"Content-Length: {len(body)}", *headers, status=status) + body


def chunked_head(*headers, status=200):
    return head("Transfer-Encoding: chunked", *headers, status=status)


def chunks(*pieces):
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)


def stream(*data):
    """A whole, correct event stream, one chunk an event."""
    events = (b"data: %s\n\n" % each for each in data)
    return chunked_head("Content-Type: text/event-stream") + chunks(*events) + LAST_CHUNK


# Steps.


def close(peer):
    raise ConnectionAbortedError


def reset(peer):
    layout = "hh" if sys.platform == "win32" else "ii"
    peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack(layout, 1, 0))
    raise ConnectionAbortedError


def pause(seconds):
    return lambda peer: peer.sleep(seconds)


def hang(peer):
    peer.sleep(None)


def drip(data, every=0.05):
    """One byte at a time."""
    return lambda peer: peer.run(step for byte in data for step in (bytes([byte]), pause(every)))


def endless(data, every=0):
    return lambda peer: peer.run(itertools.cycle((data, pause(every))))


def in_turn(*answers):
    """One list of steps for each request in turn. The last list serves all later requests."""
    turns = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda peer: peer.run(next(turns))
