"""Runs a server's steps over HTTP and HTTPS, and checks what the client made of them."""

import ssl
import unittest
from typing import NamedTuple
from unittest import mock

from tests.servers import (
    CA_FILE,
    Server,
    head,
    side_by_side,
)
from tests.test_transport import POST, send

LIMIT = 200_000
SERVER_TEXT = "zebra"  # in everything that a careless message would quote
UPGRADED = head("Connection: Upgrade", "Upgrade: websocket", status=101)


class Outcome(NamedTuple):
    failure: str | None = None
    content: bytes | list | None = (
        b""  # the body, or each event's data; None when it depends on timing
    )
    status: int | None = 200


def content(exchange):
    return exchange.body if exchange.events is None else [event.data for event in exchange.events]


class OutcomeCase(unittest.TestCase):
    def setUp(self):
        # Loading the system's roots for each case would take most of the time.
        patch = mock.patch(
            "ssl.create_default_context", lambda: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )
        patch.start()
        self.addCleanup(patch.stop)

    def check(self, cases, request=POST, **options):
        """Each case is an outcome and the server's steps. Returns the exchanges over plain HTTP."""

        def run(case):
            tls, steps = case
            with Server(*steps, tls=tls) as server:
                return send(
                    server.url, request, ca_file=CA_FILE, **{"max_response_bytes": LIMIT, **options}
                ), server

        runs = {
            (name, tls): (tls, case[1:])
            for name, case in cases.items()
            for tls in (None, "localhost")
        }
        results = side_by_side(run, runs)
        for (name, tls), (exchange, server) in results.items():
            with self.subTest(name, tls=tls):
                expected = cases[name][0]
                kept = None if expected.content is None else content(exchange)
                self.assertEqual(
                    Outcome(exchange.failure and exchange.failure.kind, kept, exchange.status),
                    expected,
                )
                self.assertEqual((len(server.requests), server.connections), (1, 1))
                self.assertNotRegex(str(exchange.failure), f"{SERVER_TEXT}|canary|/v1")
        return {name: results[name, None][0] for name in cases}
