"""The listener and `Client.open` are enough to pass a reply on, unchanged, as it arrives."""

import functools
import http.client
import queue
import socket
import unittest
import zlib
from contextlib import closing, contextmanager

from llm_handshake.common.errors import InputError
from llm_handshake.config import Config
from llm_handshake.http.client import Client
from llm_handshake.http.connection import Deadline
from llm_handshake.http.errors import TransportError
from llm_handshake.http.exchange import Request
from llm_handshake.http.footprint import cut_down, raw_size
from llm_handshake.http.listener import Listener
from tests.servers import LAST_CHUNK, Peer, Server, chunked_head, chunks, close, head, reply

GET = Request("GET", "/events")
LIMIT = 1_000_000
EVENTS = [b": ping\r\n\r\n", b"data: 1\r\n\r\n", b"data:2\n\n", b"data: [DONE]\n\n"]


def gzip_pieces():
    """One piece for each event, and then gzip's ending."""
    packer = zlib.compressobj(wbits=31)
    flushed = [packer.compress(event) + packer.flush(zlib.Z_SYNC_FLUSH) for event in EVENTS]
    return [*flushed, packer.flush()]


def relay(client, sock):
    asked = Peer(sock, None).read_request()
    with client.open(Request(asked.method, asked.target), Deadline(10)) as incoming:
        headers = [f"{name}: {value}" for name, value in incoming.head.headers.items()]
        sock.sendall(head(*headers, status=incoming.head.status))
        for piece in incoming.pieces(LIMIT):
            sock.sendall(chunks(piece))
        sock.sendall(LAST_CHUNK)


@contextmanager
def client_of(*steps):
    with Server(*steps) as server, Client(Config(base_url=server.url)) as client:
        yield client


class RelayTest(unittest.TestCase):
    def test_a_gzip_stream_passes_byte_for_byte_as_it_arrives(self):
        to_send = queue.SimpleQueue()

        def send_when_told(peer):
            for data in iter(to_send.get, None):
                peer.send(data)

        with (
            client_of(chunked_head("Content-Encoding: gzip"), send_when_told) as client,
            Listener(0, functools.partial(relay, client)) as listener,
            closing(http.client.HTTPConnection("127.0.0.1", listener.port, timeout=10)) as app,
        ):
            self.addCleanup(to_send.put, None)
            app.request("GET", "/events")
            response = app.getresponse()
            self.assertEqual(response.getheader("Content-Encoding"), "gzip")
            # The server sends a piece only after the application has read the one before it.
            for piece in gzip_pieces():
                to_send.put(chunks(piece))
                self.assertEqual(response.read(len(piece)), piece)
            to_send.put(LAST_CHUNK)
            self.assertEqual(response.read(), b"")


class OpenTest(unittest.TestCase):
    def test_an_encoding_that_we_cannot_read_is_left_as_it_is(self):
        with (
            client_of(reply(b"\x28\xb5\x2f\xfd", "Content-Encoding: zstd")) as client,
            client.open(GET, Deadline(10)) as incoming,
        ):
            self.assertEqual(b"".join(incoming.pieces(LIMIT)), b"\x28\xb5\x2f\xfd")

    def test_what_arrived_comes_before_the_error(self):
        pieces = []
        with (
            client_of(chunked_head(), chunks(b"abc"), close) as client,
            self.assertRaises(TransportError) as caught,
            client.open(GET, Deadline(10)) as incoming,
        ):
            pieces.extend(incoming.pieces(LIMIT))
        self.assertEqual((b"".join(pieces), caught.exception.failure.kind), (b"abc", "cut"))

    def test_leaving_early_hangs_up(self):
        received = queue.SimpleQueue()
        with client_of(chunked_head(), lambda peer: received.put(peer.socket.recv(1))) as client:
            with client.open(GET, Deadline(10)) as incoming:
                self.assertEqual(incoming.head.status, 200)
            self.assertEqual(received.get(timeout=10), b"")


class StreamBytesTest(unittest.TestCase):
    def test_an_exchange_keeps_a_streams_bytes(self):
        body = chunks(*gzip_pieces()) + LAST_CHUNK
        with client_of(chunked_head("Content-Encoding: gzip"), body) as client:
            exchange = client.send(GET)
        self.assertEqual(exchange.stream_bytes, b"".join(EVENTS))
        self.assertEqual([event.data for event in exchange.events], [b"1", b"2", b"[DONE]"])

    def test_they_count_towards_the_memory_limit(self):
        comments = b": ping\n\n" * 10_000
        with client_of(reply(comments)) as client:
            exchange = client.send(GET)
        self.assertEqual(raw_size(exchange), len(comments))
        cut_down(exchange, "too much")
        self.assertEqual(exchange.stream_bytes, comments[:4096])


class ListenerTest(unittest.TestCase):
    def test_stopping_wakes_a_thread_that_waits_on_a_client(self):
        received = queue.SimpleQueue()

        def serve(sock):
            sock.sendall(b"!")
            received.put(sock.recv(1))

        with Listener(0, serve) as listener:
            client = socket.create_connection(("127.0.0.1", listener.port), timeout=10)
            self.addCleanup(client.close)
            self.assertEqual(client.recv(1), b"!")
        self.assertEqual((received.get(timeout=10), client.recv(1)), (b"", b""))

    def test_a_port_in_use_is_an_input_error(self):
        with Listener(0, print) as first:
            self.assertRaisesRegex(InputError, f"port {first.port}", Listener, first.port, print)
