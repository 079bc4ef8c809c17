"""A quick selection from tests/hostile, and the limits that keep large replies cheap."""

import io
import random
import unittest
from unittest import mock

from llm_handshake import Config, InputError, inspect_capture, run_bench
from llm_handshake.cli import main
from llm_handshake.common.redact import Redactor, merged
from llm_handshake.engine.evidence.places import MAX_SEARCHED, locate, syntax_error
from llm_handshake.engine.judge import judge
from llm_handshake.http.footprint import MAX_FOOTPRINT, footprint
from llm_handshake.mock import MockServer
from llm_handshake.wire import text
from tests import support
from tests.hostile.cases import EMOJI, JSON, SMALL, SSE, completion, delta, event, streamed
from tests.hostile.command import checking
from tests.servers import Server, endless, reply
from tests.support import check, cli, codes, statuses


def with_memory(size):
    return mock.patch("llm_handshake.engine.memory.MAX_FOOTPRINT", size)


def objects(count):
    return b',"x":[%s0]' % (b"{}," * count)


class ContentTests(unittest.TestCase):
    def test_small_hostile_replies(self):
        for name, content in SMALL.items():
            with self.subTest(name), Server(content.answer()) as server:
                ran = cli(
                    *checking(server.url, content.probe), "--no-auth", "--evidence", "--verbose"
                )
                self.assertRegex(ran.out, rf"(FAIL|WARN)  {content.code}\b")
                # A refusal with no cause is tried without sampling, with the other limit, and both.
                requests = 4 if content.code == "request_rejected" else 1
                self.assertEqual((ran.err, len(server.requests)), ("", requests))

    def test_a_flood_of_one_fault_does_not_hide_a_later_one(self):
        body = delta(b'"role":"assistant"') + event(b'{"id":"other","choices":[]}') * 50
        with mock.patch("llm_handshake.findings.rule.MAX_FINDINGS", 10):
            found = {finding.code: finding.occurrences for finding in judge(support.reply(body))}
        self.assertEqual((found["chunk_id_changes"], found["done_missing"]), (5, 1))


class RedactionTests(unittest.TestCase):
    def test_every_stretch_of_a_key_is_found_however_they_overlap(self):
        chance = random.Random(1)
        for _ in range(300):
            key = "".join(chance.choices("01", k=chance.randrange(8, 40)))
            size, cuts = (
                min(len(key), 16),
                (sorted(chance.choices(range(len(key) + 1), k=2)) for _ in range(9)),
            )
            sample = "".join(key[start:end] for start, end in cuts)
            wanted = merged(
                (at, at + size)
                for at in range(len(sample) - size + 1)
                if sample[at : at + size] in key
            )
            self.assertEqual(Redactor([key]).spans(sample), wanted, (key, sample))


class HandshakeTests(unittest.TestCase):
    def test_a_handshake_that_never_pauses_and_never_ends(self):
        # OpenSSL reads these, ignores them, and reads on.
        hello_requests = b"\x16\x03\x03\x10\x00" + bytes(4096)
        with Server(endless(hello_requests * 64), raw=True) as server:
            report = check(server.url.replace("http", "https"), "models", timeout=0.1)
        # Other TLS libraries refuse them.
        self.assertIn(codes(report), (["timeout"], ["tls_failed"]))


class MemoryTests(unittest.TestCase):
    def test_the_longest_sound_stream_fits_and_tiny_values_do_not(self):
        def of(body, times):
            return footprint(support.reply(body).exchange) * times

        self.assertLess(of(delta(b'"content":"%s"' % EMOJI), 100_000), MAX_FOOTPRINT)
        for unit in (b"{},", b"[[", b'"ab",'):
            self.assertGreater(of(b"[" + unit * 1024, 16 * 1024 // len(unit)), MAX_FOOTPRINT)

    def test_a_reply_that_would_not_fit_is_not_parsed(self):
        more = objects(5000)
        for probe, answer in (
            ("chat", reply(completion(more=more), JSON)),
            ("stream", reply(delta(b"", more), SSE)),
        ):
            with with_memory(2**20), Server(answer) as server:
                report = check(server.url, probe, max_response_bytes=2**16, evidence=True)
            self.assertEqual(codes(report), ["reply_too_large"])
            self.assertEqual(
                report.results[0].findings[0].seen.split(",")[0], "more than 1 MiB once parsed"
            )

    def test_the_run_stops_when_its_replies_fill_the_memory_and_a_repeat_starts_afresh(self):
        with with_memory(2**20), Server(reply(completion(more=objects(3000)), JSON)) as server:
            report = check(server.url, "chat,tools,json", max_response_bytes=2**16, concurrency=1)
            repeated = check(server.url, "chat", max_response_bytes=2**16, repeat=3)
        self.assertEqual(statuses(report), {"chat": "pass", "tools": "fail", "json": "skip"})
        self.assertEqual(report.results[2].reason, "stopped after reply_too_large in tools")
        self.assertEqual((codes(repeated), repeated.settings.repeat), ([], 3))

    def test_bench_counts_only_what_it_has_parsed(self):
        # About 200 kB parsed, and 35 kB as it came.
        body = streamed(*[delta(b'"content":"a"')] * 100)
        with with_memory(2**20), Server(reply(body, SSE)) as server:
            config = Config(
                base_url=server.url, model="m", allow_inference=True, max_response_bytes=2**16
            )
            self.assertEqual([sample.error for sample in run_bench(config, 8, 1).samples], [""] * 8)

    def test_a_capture_that_would_not_fit_is_refused(self):
        with self.assertRaisesRegex(InputError, "256 MiB once parsed"):
            inspect_capture(completion(more=objects(1_200_000)))

    def test_no_place_is_looked_for_in_a_huge_value(self):
        huge = '{"a": "' + "x" * MAX_SEARCHED + '", "b": 1}'
        self.assertEqual(
            (locate(huge, 0, "b"), syntax_error(huge, 1, len(huge))), (None, (1, len(huge)))
        )
        self.assertEqual(
            locate(huge + '{"b": 2}', len(huge), "b").span, (len(huge) + 1, len(huge) + 7)
        )

    @mock.patch.object(text, "_SLICE", 3)
    def test_words_are_counted_in_slices(self):
        chance = random.Random(1)
        for _ in range(300):
            sample = "".join(chance.choices("ab \n\u3000", k=chance.randrange(14)))
            self.assertEqual(text.count_words(sample), len(sample.split()), repr(sample))


class StreamTests(unittest.TestCase):
    def test_a_closed_stdout_is_no_bug(self):
        with (
            MockServer() as server,
            mock.patch("sys.stdout", None),
            mock.patch("builtins.open") as opened,
        ):
            opened.return_value = sink = io.StringIO()
            self.assertEqual(main(["check", "--no-auth", "--base-url", server.base_url]), 0)
        self.assertIn("PASS", sink.getvalue())
