"""Each misbehaviour gets its finding in time and within the memory cap. Nothing is sent twice."""

import json
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from llm_handshake import Config, build_plan
from tests.hostile import cases
from tests.hostile.cases import EMOJI, JSON, LARGE, SMALL, SSE, completion, delta, filled, streamed
from tests.hostile.command import CAP, checking, every_format, measured, on_linux
from tests.servers import CA_FILE, Server, close, drip, endless, hang, head, pause, reply, reset

DEADLINE = 1
# A reply of 16 MiB is judged after it has arrived, which takes seconds of its own.
# docs/security.md has the figure.
LARGE_DEADLINE = 5
TLS = (None, "localhost")


@on_linux
class ServerCase(unittest.TestCase):
    def setUp(self):
        self.runs = []

    def tearDown(self):
        peak, (late, name) = (
            max(peak for peak, _ in self.runs),
            max(timing for _, timing in self.runs),
        )
        print(
            f"\n{self.id()}: {len(self.runs)} runs, {peak >> 20} MiB, "
            f"deadline {late:+.1f} s ({name})",
            file=sys.stderr,
        )

    def report(self, name, words, deadline, evidence=True, allowed=None):
        """The JSON report of a run that ended normally. With evidence, it writes every format."""
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder, "r.json")
            outputs = (
                ["--evidence", "--verbose", *every_format(folder)]
                if evidence
                else ["--output", saved]
            )
            if words[0] == "bench":
                outputs = ["--evidence", "--output", saved]
            ran = measured(*words, "--timeout", deadline, "--ca-file", CA_FILE, *outputs)
            self.runs.append((ran.peak, (ran.seconds - (allowed or deadline), name)))
            self.assertIn(ran.code, (0, 1), ran.err)
            self.assertRegex(ran.err, r"\A(llm-handshake: gate .*\n)?\Z")
            self.assertLess(ran.peak, CAP)
            self.assertLess(ran.seconds, (allowed or deadline) + 1)
            return json.loads(saved.read_text())

    def assert_sent_once(self, server):
        sent = Counter(
            (request.target, request.body)
            for request in server.requests
            if request.method == "POST"
        )
        self.assertLessEqual(set(sent.values()), {1})


def codes(report, severities=("fail", "warn", "note")):
    return [
        f["code"]
        for result in report["results"]
        for f in result["findings"]
        if f["severity"] in severities
    ]


class WireTests(ServerCase):
    def test_each_misbehaviour_plain_and_streamed_over_http_and_https(self):
        for probe in ("chat", "stream"):
            for name, (code, *steps) in cases.on_the_wire(probe == "stream").items():
                for tls in TLS:
                    with (
                        self.subTest(name, probe=probe, tls=tls),
                        Server(*steps, tls=tls) as server,
                    ):
                        deadline = LARGE_DEADLINE if code == "reply_too_large" else DEADLINE
                        report = self.report(
                            name, checking(server.url, probe), deadline, evidence=bool(tls)
                        )
                        self.assertEqual(codes(report, ["fail"]), [code] if code else [])
                        self.assertEqual((len(server.requests), server.connections), (1, 1))

    def test_tls_handshakes(self):
        hello = b"\x16\x03\x03\x10\x00" + bytes(4096)
        for name, (code, *steps) in {
            "silent": ("timeout", hang),
            "dripped": ("timeout", drip(hello)),
            "reset": ("tls_failed", hello[:9], pause(0.1), reset),
            "closed": ("tls_failed", hello[:9], pause(0.1), close),
            "endless": ("timeout", endless(hello)),
            "plain HTTP": ("tls_failed", reply(b"{}"), hang),
        }.items():
            for probe in ("chat", "stream"):
                with self.subTest(name, probe=probe), Server(*steps, raw=True) as server:
                    report = self.report(
                        name, checking(server.url.replace("http", "https"), probe), DEADLINE
                    )
                    self.assertEqual((codes(report), server.connections), ([code], 1))

    def test_an_idle_connection_that_was_closed_is_not_used(self):
        for probe, body, kind in (
            ("chat", completion(), JSON),
            ("stream", streamed(delta(b'"content":"a"')), SSE),
        ):
            for tls in TLS:
                with (
                    self.subTest(probe, tls=tls),
                    Server(reply(body, kind), close, tls=tls) as server,
                ):
                    report = self.report(
                        probe, checking(server.url, probe, "--repeat", 3), DEADLINE
                    )
                    self.assertEqual((codes(report, ["fail"]), len(server.requests)), ([], 3))


class ContentTests(ServerCase):
    def check(self, contents, deadline):
        for name, content in contents.items():
            answer = content.answer()
            for tls in TLS:
                with self.subTest(name, tls=tls), Server(answer, tls=tls) as server:
                    report = self.report(
                        name, checking(server.url, content.probe), deadline, evidence=bool(tls)
                    )
                    self.assertIn(content.code, codes(report))
                    self.assert_sent_once(server)

    def test_small_replies(self):
        self.check(SMALL, DEADLINE)

    def test_large_replies(self):
        self.check(LARGE, LARGE_DEADLINE)


def by_request(plain, stream):
    return lambda peer: peer.send(stream if b'"stream": true' in peer.request.body else plain)


def _maximal():
    """Servers whose every reply is as large as allowed, in the forms that take most memory."""
    for name, text in (("text", filled(b"ab ")), ("wide text", EMOJI + filled(b"ab "))):
        message = b'"content":"%s"' % text
        yield (
            name,
            by_request(reply(completion(message), JSON), reply(streamed(delta(message)), SSE)),
        )
    for name in (
        "many names",
        "sound events",
        "thousands of vectors",
        "a long packed vector",
        "an error of many parts",
    ):
        yield name, LARGE[name].answer()
    more = b',"x":[%s0]' % (b'{"a":"bc"},' * 150_000)
    yield (
        "objects",
        by_request(reply(completion(more=more), JSON), reply(streamed(delta(b"", more)), SSE)),
    )
    yield "endless", lambda peer: peer.run([head(JSON), endless(b"a" * 65536)])


class WholeRunTests(ServerCase):
    """The deadline is for each request, so these are only held to a minute."""

    def test_every_probe_against_maximal_replies(self):
        for name, answer in _maximal():
            with self.subTest(name), Server(answer) as server:
                report = self.report(name, checking(server.url, "all"), 30, allowed=59)
                plan = build_plan(
                    Config(
                        base_url=server.url,
                        model="m",
                        embedding_model="e",
                        rerank_model="r",
                        api_key="k",
                        probes="all",
                    )
                )
                self.assertLessEqual(len(server.requests), plan.requests)
                self.assertEqual(report["totals"]["requests"], len(server.requests))

    def test_repeats_and_bench_do_not_add_up(self):
        answer = reply(streamed(delta(b'"content":"%s"' % (EMOJI + filled(b"a")))), SSE)
        with Server(answer) as server:
            report = self.report(
                "repeats", checking(server.url, "stream", "--repeat", 8), 30, allowed=59
            )
            self.assertEqual((report["settings"]["repeat"], codes(report, ["fail"])), (8, []))
            line = f"bench --base-url {server.url} --model m --allow-inference --requests 100"
            words = line.split()
            self.assertIn("reply_too_large", codes(self.report("bench", words, 30, allowed=59)))
