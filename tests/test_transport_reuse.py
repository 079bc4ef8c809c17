"""Connections are reused, yet no request is lost on a closing one, or sent twice."""

import threading
import time
import unittest
from unittest import mock

from llm_handshake.config import Config
from llm_handshake.http import pool
from llm_handshake.http.client import Client
from tests.servers import (
    CA_FILE,
    Server,
    chunked_head,
    chunks,
    close,
    in_turn,
    pause,
    reply,
    side_by_side,
    stream,
)
from tests.test_transport import OK, POST

STREAM = stream(b"[DONE]")


def converse(steps, requests=(POST,) * 3, tls=None, gap=0.0):
    """The failure of each request, and the number of connections that they took."""
    failures = []
    with (
        Server(*steps, tls=tls) as server,
        Client(Config(base_url=server.url, ca_file=CA_FILE)) as client,
    ):
        for request in requests:
            failures.append(client.send(request).failure)
            time.sleep(gap)
    assert len(server.requests) == len(requests), "a request was lost or repeated"
    return failures, server.connections


class ReuseTest(unittest.TestCase):
    def check(self, cases, connections, **options):
        results = side_by_side(lambda steps: converse(steps, **options), cases)
        self.assertEqual(results, dict.fromkeys(cases, ([None] * 3, connections)))

    def test_requests_share_a_connection(self):
        old = b"HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 0\r\n\r\n"
        self.check({"plain": [OK], "HTTP/1.0": [old]}, connections=1)
        self.check({"TLS": [OK]}, connections=1, tls="localhost")
        self.check(
            {"status only": [OK]}, connections=1, requests=[POST._replace(status_only=True)] * 3
        )

    @mock.patch.object(pool, "OTHER_WATCH_SECONDS", 0.05)
    def test_streams_and_errors_share_one_once_it_has_outlived_them(self):
        self.check(
            {"stream": [STREAM], "error": [reply(b"{}", status=404)]}, connections=1, gap=0.06
        )

    def test_a_connection_in_doubt_is_not_reused(self):
        self.check(
            {
                "says close": [reply(b"", "Connection: close")],
                "closes soon": [reply(b"", "Keep-Alive: timeout=1, max=5")],
                "HTTP/1.0": [b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n"],
                "server error": [reply(b"", status=500)],
                "more than its length": [OK + b"HTTP/1.1 408"],
                "more after the last chunk": [STREAM + b"HTTP/1.1 408"],
            },
            connections=3,
        )

    def test_an_abandoned_stream_does_not_spoil_the_next_reply(self):
        steps = [chunked_head(), chunks(b"data: 1\n\n")]
        self.check({"hung up": steps}, connections=3, requests=[POST._replace(hang_up_after=1)] * 3)

    # Long times, so that a busy machine cannot matter.
    @mock.patch.multiple(pool, PLAIN_WATCH_SECONDS=5, OTHER_WATCH_SECONDS=10)
    def test_a_server_that_closes_just_after_a_reply_without_saying_so(self):
        cases = {
            "at once": [OK, close],
            "a little later": [OK, pause(0.01), close],
            "after a stream": [STREAM, pause(0.1), close],
            "with a parting reply": [OK, pause(0.01), reply(b"", status=408)],
        }
        self.check(cases, connections=3)
        self.check({"TLS": cases["a little later"]}, connections=3, tls="localhost")

    def test_an_idle_connection_that_the_server_closed(self):
        self.check({"idle": [in_turn([OK], [OK, close])]}, connections=2, gap=0.1)

    @mock.patch.object(pool, "MAX_IDLE_SECONDS", 0.01)
    def test_a_connection_idle_for_long_is_not_reused(self):
        self.check({"idle": [OK]}, connections=3, gap=0.04)

    def test_a_request_lost_on_a_reused_connection_is_not_sent_again_and_ends_reuse(self):
        failures, connections = converse([in_turn([OK], [close], [OK])], [POST] * 4)
        self.assertEqual(
            ([failure and failure.kind for failure in failures], connections),
            ([None, "reset", None, None], 3),
        )
        self.assertIn("reused", failures[1].detail)

    def test_threads_get_their_own_replies(self):
        together = threading.Barrier(8, timeout=10)

        def echo(peer):
            together.wait()
            peer.send(reply(peer.request.body))

        bodies = {number: b"%d" % number for number in range(8)}
        with Server(echo) as server, Client(Config(base_url=server.url)) as client:
            for _ in range(5):
                self.assertEqual(
                    side_by_side(lambda body: client.send(POST._replace(body=body)).body, bodies),
                    bodies,
                )
        self.assertEqual(server.connections, 8)
