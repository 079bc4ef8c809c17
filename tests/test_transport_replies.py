"""What becomes of each reply, sound or broken, over HTTP and HTTPS."""

import gzip
import random
import zlib
from unittest import mock

from llm_handshake.dialects.responses.api import RESPONSES
from llm_handshake.http import client
from llm_handshake.http.connection import Connection
from llm_handshake.http.exchange import Request
from llm_handshake.http.sse import MAX_EVENTS
from tests.servers import (
    LAST_CHUNK,
    Server,
    chunked_head,
    chunks,
    close,
    drip,
    endless,
    head,
    pause,
    reply,
    reset,
    stream,
)
from tests.test_transport import OK, POST, send
from tests.transport_outcomes import LIMIT, UPGRADED, Outcome, OutcomeCase, content

A = b"data: a\n\n"
DONE = b"data: [DONE]\n\n"
STARTED = chunked_head() + chunks(A)
GZIP = "Content-Encoding: gzip"
DEFLATE = "Content-Encoding: deflate"


def no_reply(failure):
    return Outcome(failure, status=None)


def flushed_gzip(data):
    compressor = zlib.compressobj(wbits=31)
    return compressor.compress(data) + compressor.flush(zlib.Z_SYNC_FLUSH)


class ReplyTest(OutcomeCase):
    def test_sound_replies(self):
        sound = Outcome(content=b"{}")
        members = gzip.compress(b"{") + gzip.compress(b"}")
        exchanges = self.check(
            {
                "until close": (sound, b"HTTP/1.0 200 OK\r\n\r\n{}", close),
                "odd head": (
                    sound,
                    b"HTTP/1.1 200\nA: 1\na:2\nB: x\n\ty\xe9\nContent-Length: 2, 2\n\n{}",
                ),
                "interim": (sound, head(status=100), head("Link: x", status=103), OK),
                "trailers": (
                    sound,
                    chunked_head("Content-Length: 1"),
                    b"02 ;a=b\r\n{}\r\n0\r\nA: 1\r\n\r\n",
                ),
                "no content": (Outcome(status=204), head(status=204)),
                "unasked upgrade": (Outcome(status=101), UPGRADED),
                "gzip members": (sound, reply(members, GZIP)),
                "deflate": (sound, reply(zlib.compress(b"{}"), DEFLATE)),
                "bare deflate": (sound, reply(zlib.compress(b"{}")[2:-4], DEFLATE)),
                "identity": (sound, reply(b"{}", "Content-Encoding: identity")),
                "empty gzip": (Outcome(), reply(b"", GZIP)),
                "at the limit": (Outcome(content=bytes(LIMIT)), head(), bytes(LIMIT), close),
                "inflates to the limit": (
                    Outcome(content=bytes(LIMIT)),
                    reply(gzip.compress(bytes(LIMIT)), GZIP),
                ),
                "not UTF-8": (Outcome(content=[b"\xff\xed\xa0\x80"]), stream(b"\xff\xed\xa0\x80")),
                "mislabelled stream": (
                    Outcome(content=[b"a"]),
                    reply(A, "Content-Type: application/json"),
                ),
                "mislabelled JSON": (sound, reply(b"{}", "Content-Type: text/event-stream")),
            }
        )
        self.assertEqual(
            exchanges["odd head"].headers, {"a": "1, 2", "b": "x yé", "content-length": "2, 2"}
        )
        self.assertEqual(exchanges["interim"].headers, {"content-length": "2"})

    def test_the_reply_to_head_has_no_body(self):
        self.check({"HEAD": (Outcome(), head("Content-Length: 9"))}, Request("HEAD", "/models"))

    def test_closes_and_resets_at_every_stage(self):
        stages = {
            "at once": (no_reply("reset"),),
            "in the status line": (no_reply("reset"), b"HTTP/1.1 20"),
            "in the headers": (no_reply("reset"), b"HTTP/1.1 200 OK\r\nA: zebra\r\n"),
            "after a 1xx": (no_reply("reset"), head(status=100)),
            "in the body": (Outcome("cut", b"{"), OK[:-1]),
            "in a chunk": (Outcome("cut", [b"a", b"b"]), STARTED, b"20\r\ndata: b"),
            "between chunks": (Outcome("cut", [b"a"]), STARTED),
            "after [DONE]": (Outcome("cut", [b"a", b"[DONE]"]), STARTED, chunks(DONE)),
            "before the last CRLF": (Outcome("cut", [b"a"]), STARTED, b"0\r\n"),
        }
        self.check(
            {
                (name, end): (*case, pause(0.1), end)
                for name, case in stages.items()
                for end in (close, reset)
            }
        )

    def test_what_is_not_http(self):
        self.check(
            {
                name: (no_reply("not_http"), *steps)
                for name, steps in {
                    "another protocol": [b"SSH-2.0-zebra"],
                    "HTTP/2 in text": [b"HTTP/2 200 zebra\r\n\r\n"],
                    "no status": [b"HTTP/1.1 zebra\r\n\r\n"],
                    "no colon": [head("zebra")],
                    "endless line": [b"HTTP/1.1 200 OK\r\nA: ", endless(b"zebra" * 1000)],
                    "endless headers": [b"HTTP/1.1 200 OK\r\n", endless(b"A: zebra\r\n" * 100)],
                    "endless 1xx": [endless(head(status=102) * 10)],
                }.items()
            }
        )

    def test_damaged_framing(self):
        chunk_damage = [
            b"zebra\r\n",
            b"-1\r\n",
            b"+1\r\n",
            b"0x1\r\n",
            b"1_0\r\n",
            b"\r\n",
            b"1\n",
            b"f" * 17,
        ]
        chunk_damage += [b"1\r\n\nzebra", b"1;" + b"x" * 5000, b"0\r\n\n", b"0\r\n" + b"x" * 5000]
        head_damage = [
            f"Content-Length: {length}" for length in ("zebra", "-1", "", "1, 2", "²", "9" * 5000)
        ]
        self.check(
            {damage[:20]: (Outcome("framing", [b"a"]), STARTED + damage) for damage in chunk_damage}
            | {
                line[:30]: (Outcome("framing"), head(line))
                for line in (*head_damage, "Transfer-Encoding: zebra")
            }
        )

    def test_damaged_encodings(self):
        self.check(
            {
                "not gzip": (Outcome("encoding"), reply(b"zebra", GZIP)),
                "unfinished": (Outcome("encoding", [b"a"]), reply(flushed_gzip(A), GZIP)),
                "unknown": (Outcome("encoding"), reply(b"{}", "Content-Encoding: zebra")),
            }
        )

    def test_replies_past_the_size_limit(self):
        full = Outcome("too_large", bytes(LIMIT))
        self.check(
            {
                "one byte over": (full, head(), bytes(LIMIT + 1), close),
                "endless body": (full, head(), endless(bytes(9999))),
                "gzip bomb": (full, reply(gzip.compress(bytes(50 * LIMIT)), GZIP)),
                "endless empty gzip": (
                    Outcome("too_large"),
                    head(GZIP),
                    endless(gzip.compress(b"") * 999),
                ),
                "endless blank lines": (
                    Outcome("too_large", b"\n" * LIMIT),
                    head(),
                    endless(b"\n" * 9999),
                ),
                "endless line": (
                    Outcome("too_large", [bytes(LIMIT - 5)]),
                    head(),
                    b"data:",
                    endless(bytes(9999)),
                ),
                "endless comments": (
                    Outcome("too_large", [b"a"]),
                    STARTED,
                    endless(chunks(b":" * 9999 + b"\n")),
                ),
                "endless trailers": (
                    Outcome("too_large", [b"a"]),
                    STARTED,
                    b"0\r\n",
                    endless(b"A: 1\r\n" * 999),
                ),
                "huge chunk": (Outcome("too_large", [b"a"]), STARTED + b"ffffffffffffffff\r\n"),
                "huge length": (Outcome("too_large"), head(f"Content-Length: {10**19}")),
            }
        )

    def test_too_many_events(self):
        with Server(head(), endless(A * 9999)) as server:
            exchange = send(server.url)
        self.assertEqual((exchange.failure.kind, len(exchange.events)), ("too_large", MAX_EVENTS))

    def test_one_deadline_covers_every_slow_reply(self):
        self.check(
            {
                "silence": (no_reply("timeout"),),
                "dripped headers": (no_reply("timeout"), drip(OK, 0.1)),
                "slow 1xx": (no_reply("timeout"), endless(head(status=102), 0.1)),
                "dripped body": (
                    Outcome("timeout", None),
                    head("Content-Length: 40"),
                    drip(bytes(40)),
                ),
                "dripped chunk size": (
                    Outcome("timeout", [b"a"]),
                    STARTED,
                    drip(b"0" * 16 + b"\r\n\r\n", 0.1),
                ),
                "slow comments": (
                    Outcome("timeout", [b"a"]),
                    STARTED,
                    endless(chunks(b": ping\n\n"), 0.05),
                ),
                "stalled, with CR endings": (Outcome("timeout", [b"a"]), head(), b"data: a\r\r"),
                "stalled gzip": (Outcome("timeout", [b"a"]), head(GZIP), flushed_gzip(A)),
                "open after [DONE]": (Outcome(content=[b"[DONE]"]), head(), DONE),
            },
            timeout=0.6,
        )

    @mock.patch.object(client, "LINGER_SECONDS", 0.3)
    def test_a_finished_stream_is_not_waited_on_for_long(self):
        completed = b"event: response.completed\ndata: {}\n\n"
        exchanges = self.check(
            {
                "open": (Outcome(content=[b"[DONE]", b"a"]), head(), DONE + A + b"data: hal"),
                "pinging": (
                    Outcome(content=[b"{}"]),
                    head(),
                    completed,
                    endless(b": ping\n\n", 0.05),
                ),
                "late": (
                    Outcome(content=[b"{}", b"[DONE]"]),
                    head(),
                    completed,
                    pause(0.02),
                    DONE,
                    close,
                ),
            },
            POST._replace(ends_stream=RESPONSES.ends_stream),
            timeout=3600,
        )
        self.assertEqual(
            [name for name, exchange in exchanges.items() if exchange.left_open],
            ["open", "pinging"],
        )

    def test_hanging_up(self):
        exchanges = self.check(
            {
                "unfinished": (Outcome(content=[b"a"]), STARTED + b"99\r\ndata: hal"),
                "finished": (Outcome(content=[b"a"]), STARTED + LAST_CHUNK),
                "no stream": (Outcome(content=b"{}"), head(), b"{}", close),
            },
            POST._replace(hang_up_after=1),
        )
        self.assertEqual(
            [name for name, exchange in exchanges.items() if exchange.hung_up], ["unfinished"]
        )
        self.assertEqual(exchanges["unfinished"].stream_flaws, [])

    def test_status_only_keeps_nothing_and_minds_no_body(self):
        cases = {
            "small": [OK],
            "endless": [head(), endless(A * 999)],
            "stalled": [OK[:-1]],
            "bad": [STARTED + b"z"],
        }
        request = POST._replace(status_only=True)
        exchanges = self.check(
            {name: (Outcome(), *steps) for name, steps in cases.items()}, request, timeout=3600
        )
        self.assertEqual([exchange.headers for exchange in exchanges.values()], [None] * 4)

    def test_events_are_stamped_as_they_arrive(self):
        with Server(STARTED, pause(0.2), chunks(DONE) + LAST_CHUNK) as server:
            exchange = send(server.url)
        first, last = exchange.events
        self.assertTrue(0 < first.at < last.at <= exchange.duration)

    def test_any_split_of_a_reply_gives_the_same_exchange(self):
        rng = random.Random(2)
        packed = gzip.compress(A * 3 + DONE)
        sound = (
            head(status=100)
            + chunked_head(GZIP)
            + chunks(packed[:7], packed[7:])
            + b"0;x\r\nA: 1\r\n\r\n"
        )
        damaged = STARTED + chunks(A) + b"1\r\n\n\r!"
        with Server() as server:
            for wire, expected in (
                (sound, (None, [b"a"] * 3 + [b"[DONE]"])),
                (damaged, ("framing", [b"a"] * 2)),
            ):
                for most in (1, *range(2, 40)):
                    rest, pieces = wire, []
                    while rest:
                        pieces.append(rest[: rng.randint(1, most)])
                        rest = rest[len(pieces[-1]) :]
                    with mock.patch.object(Connection, "_recv", side_effect=pieces):
                        exchange = send(server.url)
                    self.assertEqual(
                        (exchange.failure and exchange.failure.kind, content(exchange)),
                        expected,
                        pieces,
                    )
