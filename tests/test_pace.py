"""Deadlines and the number of requests in flight follow the server's measured speed."""

import heapq
import random
import unittest
from functools import partial
from unittest import mock

from llm_handshake import Config
from llm_handshake.engine import pace
from llm_handshake.engine.pace import Pace, Running, Work
from llm_handshake.engine.width import Span, Width
from llm_handshake.mock import MockServer
from tests.support import check, codes, reply, statuses

SMALL, LARGE = Work("chat", 16, 100), Work("chat", 2048, 100)


def answer_after(seconds, tokens):
    usage = {"prompt_tokens": 9, "completion_tokens": tokens}
    answer = reply({"choices": [], "usage": usage}, {})
    answer.exchange.duration = seconds
    return answer


def pace_after(seconds, tokens, **settings):
    answer = answer_after(seconds, tokens)
    result = Pace(Config(base_url="http://localhost/v1", **settings))
    result.observe(Work("chat", 128, 100), answer, 0.0, 0)
    return result


def widths_on(slots, seconds=lambda: 1, requests=60):
    """The width before each request, on a server that works on them in turn."""
    width, now = Width(16, is_given=False), 0.0
    width.observe(Span(-1, 0), 10)
    free_at, in_flight, widths = [0.0] * slots, [], []
    for _ in range(requests):
        while len(in_flight) >= width.requests:
            now, start = heapq.heappop(in_flight)
            width.observe(Span(start, now), 10)
        widths.append(width.requests)
        end = max(now, heapq.heappop(free_at)) + seconds()
        heapq.heappush(free_at, end)
        heapq.heappush(in_flight, (end, now))
    return widths


class WidthTest(unittest.TestCase):
    def test_it_widens_only_on_a_server_that_works_in_parallel(self):
        self.assertEqual((widths_on(64)[0], widths_on(64)[20]), (4, 16))
        self.assertEqual((max(widths_on(1)), widths_on(1)[-1]), (4, 3))

    def test_uneven_latency_is_not_taken_for_a_queue(self):
        for seed in range(5):
            uneven = partial(random.Random(seed).uniform, 1, 3)
            self.assertGreaterEqual(widths_on(64, uneven)[-1], 8)
            self.assertLessEqual(max(widths_on(1, uneven)), 4)

    def test_a_throttled_reply_narrows_it(self):
        width = Width(16, is_given=True)
        width.note_throttled(others_in_flight=2)
        self.assertEqual(width.requests, 2)

    def test_one_slow_slot_gives_the_verdicts_of_a_serial_run(self):
        reports = []
        for concurrency in (None, 1):
            with MockServer(["usage-absent"], delay=0.02, slots=1) as server:
                reports.append(check(server.base_url, "core,agent", concurrency=concurrency))
        self.assertEqual(*map(statuses, reports))
        self.assertEqual(*map(codes, reports))


def in_flight_on(slots, seconds, url="http://localhost/v1", **settings):
    """How many requests may be in flight before each, on a server that works on them in turn."""
    speed, now = Pace(Config(base_url=url, **settings)), 0.0
    first = seconds()
    speed.observe(SMALL, answer_after(first, 10), -first, 0)
    free_at, in_flight, allowed = [0.0] * slots, [], []
    for _ in range(120):
        while len(in_flight) >= speed.most_in_flight:
            now, start, others = heapq.heappop(in_flight)
            speed.observe(SMALL, answer_after(now - start, 10), start, others)
        allowed.append(speed.most_in_flight)
        end = max(now, heapq.heappop(free_at)) + seconds()
        heapq.heappush(free_at, end)
        heapq.heappush(in_flight, (end, now, len(in_flight)))
    return allowed


class CrowdingTest(unittest.TestCase):
    def test_a_slow_local_server_with_one_slot_gets_one_request_at_a_time(self):
        self.assertEqual(in_flight_on(1, lambda: 1)[-1], 1)

    def test_a_quick_or_remote_one_does_not_nor_one_with_a_given_concurrency(self):
        self.assertEqual(in_flight_on(1, lambda: 0.05)[-1], 3)
        self.assertEqual(in_flight_on(1, lambda: 1, "https://example.com/v1")[-1], 3)
        self.assertEqual(in_flight_on(1, lambda: 1, concurrency=3)[-1], 3)

    def test_a_server_that_is_only_uneven_is_not_left_with_one(self):
        for seed in range(30):
            very_uneven = partial(random.Random(seed).uniform, 1, 12)
            self.assertGreaterEqual(in_flight_on(64, very_uneven)[-1], 3, seed)


class DeadlineTest(unittest.TestCase):
    def test_it_covers_the_whole_limit_and_the_queue_at_the_measured_speed(self):
        slow = pace_after(seconds=10, tokens=100)
        self.assertGreater(slow.deadline(LARGE, []), 205)
        self.assertGreater(slow.deadline(SMALL, [LARGE]), 205)
        self.assertLess(pace_after(seconds=0.1, tokens=100).deadline(SMALL, []), 21)

    def test_it_covers_a_long_prompt_on_a_server_that_reads_slowly(self):
        slow = pace_after(seconds=1, tokens=100)
        slow.observe(Work("chat", 1, 2000), answer_after(seconds=14, tokens=1), 0.0, 0)
        self.assertGreater(slow.deadline(Work("chat", 1, 17_000), []), 14 * 17 / 2)

    def test_a_timeout_that_the_user_gave_is_never_changed(self):
        self.assertEqual(pace_after(10, 100, timeout=5).deadline(LARGE, [LARGE]), 5)

    def test_nothing_new_starts_beside_a_request_that_is_near_its_deadline(self):
        given = pace_after(seconds=1, tokens=100, timeout=20)
        self.assertTrue(given.allows(SMALL, [Running(SMALL, waited=1, deadline=20)] * 3))
        self.assertFalse(given.allows(SMALL, [Running(SMALL, waited=14, deadline=20)]))

    def test_a_long_prompt_waits_for_a_request_whose_deadline_has_no_room_for_it(self):
        slow = pace_after(seconds=5, tokens=100)
        running = [Running(SMALL, waited=0, deadline=slow.deadline(SMALL, []))]
        self.assertTrue(slow.allows(SMALL, running))
        self.assertFalse(slow.allows(SMALL._replace(body_bytes=17_000), running))

    def test_the_first_request_has_time_to_load_its_model(self):
        with mock.patch.object(pace, "DEFAULT_TIMEOUT", 0.05), MockServer(delay=0.2) as server:
            report = check(server.base_url, "chat")
        self.assertEqual(statuses(report), {"chat": "pass"})
        self.assertIn("slow replies", report.adaptations[0])
