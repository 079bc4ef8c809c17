"""A WebSocket: asking for it, reading its first message, and closing it."""

import queue

from llm_handshake.http.exchange import Request
from tests.servers import (
    Server,
    close,
    reply,
)
from tests.test_transport import send
from tests.transport_outcomes import UPGRADED, Outcome, OutcomeCase

UPGRADE = Request("GET", "/realtime", websocket=True)


class WebSocketTest(OutcomeCase):
    def test_the_first_websocket_message_is_the_body(self):
        self.check(
            {
                name: (Outcome(failure, body, 101), UPGRADED + frames)
                for name, (failure, body, frames) in {
                    "text": (None, b"{}", b"\x81\x02{}\x81\x01x"),
                    "longer": (None, bytes(300), b"\x81\x7e\x01\x2c" + bytes(300)),
                    "fragments among others": (
                        None,
                        b"{}",
                        b"\x02\x01x\x80\x01y\x01\x01{\x89\x01p\x80\x01}",
                    ),
                    "closed": ("cut", b"", b"\x88\x07\x03\xe8zebra"),
                    "huge": ("too_large", b"", b"\x81\x7f" + b"\x7f" * 8),
                    "masked": ("framing", b"", b"\x81\x80abcd"),
                    "out of order": ("framing", b"", b"\x80\x00"),
                }.items()
            }
            | {"refused": (Outcome(None, b"{}", 404), reply(b"{}", status=404))},
            UPGRADE,
        )

    def test_a_websocket_is_asked_for_and_closed(self):
        heard = queue.SimpleQueue()
        with Server(UPGRADED, lambda peer: heard.put(peer.socket.recv(2)), close) as server:
            exchange = send(server.url, UPGRADE._replace(status_only=True))
            self.assertEqual(
                (exchange.status, exchange.failure, heard.get(timeout=10)), (101, None, b"\x88\x80")
            )
        headers = server.requests[0].headers
        self.assertEqual((headers["Connection"], headers["Upgrade"]), ("Upgrade", "websocket"))
