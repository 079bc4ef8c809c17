"""A rate limit or a passing failure costs as little as it can, and a dead server is left alone."""

import itertools
import json
import math
import random
import unittest
from collections import Counter
from unittest import mock

from llm_handshake import Config, run_checks
from llm_handshake.engine import ledger, throttle
from llm_handshake.engine.waits import seconds_until, wait_asked
from llm_handshake.reporting import gate
from tests.stand_ins import Bucket, StandIn, Window, error, limit_of, refusing, still_clock
from tests.support import check, codes, findings, reply, statuses


def run(rule, probes="core", **settings):
    with still_clock(), StandIn(rule) as server:
        return check(server.base_url, probes, **settings), server


def at_request(numbers, *arguments, **members):
    counter = itertools.count(1)
    return refusing(lambda request: next(counter) in numbers, *arguments, **members)


def most_sends(server):
    return max(Counter(json.dumps(body) for body in server.posted).values())


def in_header(wait):
    return "Too many requests.", {"retry-after": str(math.ceil(wait))}


class WaitTest(unittest.TestCase):
    def test_each_way_to_say_how_long(self):
        date = {"date": "Wed, 21 Oct 2026 07:28:00 GMT"}
        spent = {"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1m2.5s"}
        cases = (
            ({"retry-after": "3"}, "", 3),
            ({"retry-after": "3", "retry-after-ms": "2500"}, "", 2.5),
            ({"retry-after": "Wed, 21 Oct 2026 07:28:09 GMT", **date}, "", 9),
            ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1792567687000", **date}, "", 7),
            ({"retry-after": "2026-10-21T07:28:04Z", **date}, "", 4),
            (spent, "", 62.5),
            ({}, "Please try again in 820ms.", 0.82),
            ({}, "Please retry after 6 seconds.", 6),
            ({"retry-after": "soon"}, "", None),
            ({"retry-after": "-1"}, "", None),
        )
        for headers, message, seconds in cases:
            with self.subTest(headers, message=message):
                throttled = reply({"error": {"message": message}}, {}, 429, headers)
                self.assertAlmostEqual(wait_asked(throttled), seconds)

    def test_any_text_gives_a_wait_or_none(self):
        chance = random.Random(1)
        pieces = [
            "1",
            "9999",
            ".",
            "-",
            "ms",
            "m",
            "h",
            "s",
            "T",
            "Z",
            ":",
            " GMT",
            "٣",
            "inf",
            "0001",
        ]
        for _ in range(2000):
            seconds = seconds_until("".join(chance.choices(pieces, k=chance.randint(0, 8))), {})
            self.assertTrue(seconds is None or 0 <= seconds < math.inf)


class RateLimitTest(unittest.TestCase):
    def assert_unharmed(self, report):
        self.assertEqual((codes(report), report.complete), ([], True))
        self.assertIn("Slowed down", report.adaptations[-1])

    def test_one_throttled_request_is_sent_once_more(self):
        for message, status in (("Slow down.", 429), ("Overloaded.", 503), ("No.", 529)):
            with self.subTest(status):
                report, server = run(at_request({3}, message, status))
                self.assert_unharmed(report)
                self.assertEqual(len(server.posted), 7)

    def test_a_model_that_is_still_loading_is_waited_for(self):
        self.assert_unharmed(run(at_request({1, 2}, "Loading model", 503))[0])

    def test_all_finishes_at_20_requests_a_minute(self):
        window = Window(20, in_header)
        self.assert_unharmed(run(window, "all")[0])
        self.assertLess(window.refusals, 30)

    def test_other_kinds_of_limit(self):
        limits = {
            "with no word on the wait": Window(8, lambda wait: ("Too many requests.", {})),
            "in the message": Window(8, lambda wait: (f"Try again in {wait + 0.01:.2f}s.", {})),
            "tokens a minute": Window(600, in_header, limit_of),
            "refilled evenly": Bucket(4, period=2),
        }
        for kind, limit in limits.items():
            with self.subTest(kind):
                self.assert_unharmed(run(limit, "core,conversation")[0])

    def test_falling_headers_pause_the_run_before_any_429(self):
        for counts, pauses in (((2, 0), True), ((0, 0), False), ((90, 89), False)):
            limit = throttle.Throttle()
            for left in counts:
                headers = {
                    "x-ratelimit-remaining-requests": str(left),
                    "x-ratelimit-reset-requests": "59s",
                }
                limit.note_answer(reply({}, {}, 200, headers), limit.note_start(), 0, 100)
            self.assertEqual(limit.seconds_to_wait() > 0, pauses, counts)

    def test_a_request_that_is_always_throttled_costs_only_its_probe(self):
        has_schema = refusing(
            lambda request: "response_format" in request.body, "No.", 429, {"retry-after": "1"}
        )
        report, server = run(has_schema, concurrency=1)
        self.assertEqual((codes(report), most_sends(server)), (["rate_limited"], 2))
        self.assertEqual((report.complete, gate(report)), (True, 1))

    def test_an_endpoint_that_always_fails_is_not_hammered(self):
        cases = (
            ("rate_limited", 429, "No.", {}, 3),
            ("rate_limited", 429, "No.", {"retry-after": "301"}, 1),
            ("quota_exhausted", 429, "insufficient_quota", {}, 1),
            ("server_unavailable", 502, "No.", {}, 3),
        )
        for code, status, message, headers, requests in cases:
            with self.subTest(code, headers=headers):
                report, server = run(refusing(bool, message, status, headers), "all")
                self.assertEqual((codes(report), len(server.posted)), ([code], requests))
                self.assertEqual((report.complete, gate(report)), (False, 1))

    def test_the_waiting_has_a_limit_in_all(self):
        rule = at_request(range(2, 99, 2), "No.", 429, {"retry-after": "1"})
        with mock.patch.object(throttle, "MOST_WAITING", 2.5):
            report, server = run(rule, concurrency=1)
        self.assertEqual((report.complete, len(server.posted)), (False, 6))

    def test_the_wait_is_shown(self):
        shown = []
        with (
            StandIn(at_request({1}, "No.", 429, {"retry-after": "30"})) as server,
            mock.patch.object(ledger, "_QUIET_SECONDS", 0),
        ):
            config = Config(
                base_url=server.base_url, model="mock-chat", probes="chat", allow_inference=True
            )
            run_checks(config, shown.append)
        self.assertTrue(any("for the rate limit" in progress.waiting for progress in shown))


class LapseTest(unittest.TestCase):
    def test_a_gateway_error_costs_that_probe_alone_and_is_not_resent(self):
        for number, status in ((1, 502), (2, 504), (3, 503)):
            with self.subTest(status):
                report, server = run(at_request({number}, "No.", status), concurrency=1)
                self.assertEqual(Counter(statuses(report).values()), {"pass": 6, "fail": 1})
                self.assertEqual((len(server.posted), report.complete, gate(report)), (6, True, 1))

    def test_failures_with_answers_between_them_stop_nothing(self):
        report, _ = run(at_request({1, 2, 4, 5}, "No.", 502), concurrency=1)
        self.assertEqual((codes(report), report.complete), (["server_unavailable"] * 4, True))

    def test_a_key_that_is_rejected_in_mid_run_stops_it(self):
        report, server = run(at_request(range(3, 99), "No.", 401), "all", concurrency=1)
        self.assertEqual((codes(report), len(server.posted)), (["key_rejected"], 3))
        self.assertFalse(report.complete)

    def test_the_request_after_which_the_server_stopped_is_named(self):
        for status, code in ((404, "stopped_answering"), (502, "server_unavailable")):
            died = []

            def rule(request, status=status, died=died):
                if died or isinstance(request.body.get("prompt"), list):
                    died.append(True)
                    raise error("Not Found", status)

            with self.subTest(status):
                report, _ = run(rule, "chat,completions,agent", concurrency=1)
                (finding,) = findings(report)
                self.assertEqual((finding.code, report.complete), (code, False))
                self.assertIn("stopped answering at completions-scoring", finding.hint)
                self.assertNotIn("--base-url", finding.hint)
