"""Runs repeat where the endpoint allows it, and never pass the plan's ceiling."""

import json
import random
import unittest

from llm_handshake import Config, build_plan
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import ANY, Fault
from llm_handshake.mock.messages import refusal
from tests.support import check, cli, codes


def refusing(members, named):
    def edit(body, request):
        for member in members:
            if member in body:
                raise refusal("Not supported.", param=member if named else None)

    return Fault("custom", "", "test", "request", ANY, frozenset(), (), edit)


def sampling_sent(mock):
    bodies = [json.loads(request.raw) for request in mock.requests if request.method == "POST"]
    return [sorted(body.keys() & {"temperature", "seed"}) for body in bodies]


BOTH = ["seed", "temperature"]


class CalibrationTest(unittest.TestCase):
    def test_a_healthy_server_gets_only_the_fixed_requests(self):
        with MockServer() as mock:
            report = check(mock.base_url, "core")
        self.assertEqual((sampling_sent(mock), report.adaptations), ([BOTH] * 6, ()))

    def test_what_is_refused_is_left_out_from_then_on(self):
        cases = (
            (["temperature"], True, [BOTH], ["seed"]),
            (["seed"], True, [BOTH], ["temperature"]),
            (BOTH, True, [BOTH, ["temperature"]], []),
            (["seed"], False, [BOTH], []),
        )
        for members, named, refused, rest in cases:
            with self.subTest(members, named=named), MockServer([refusing(members, named)]) as mock:
                report = check(mock.base_url, "core", repeat=2)
                self.assertEqual(sampling_sent(mock), refused + [rest] * 12)
                self.assertEqual(codes(report), [])
                self.assertIn(members[0], report.adaptations[0])

    def test_a_refusal_for_another_reason_changes_nothing(self):
        with MockServer([refusing(["tools"], named=False)]) as mock:
            report = check(mock.base_url, "tools,json")
        other_limit_forms, looser_choices = [BOTH, []], [BOTH, BOTH]
        tools = [BOTH, [], *other_limit_forms, *looser_choices]
        self.assertEqual(sampling_sent(mock), [*tools, BOTH])
        self.assertEqual(report.adaptations, ())
        self.assertIn("temperature", report.results[0].requests[0].curl)

    def test_a_model_that_thinks_keeps_its_own_temperature(self):
        with MockServer(thinking=3) as mock:
            report = check(mock.base_url, "core")
        self.assertEqual(sampling_sent(mock), [BOTH] + [["seed"]] * 5)
        self.assertIn("thinking", report.adaptations[0])

    def test_several_choices_are_not_asked_for_at_temperature_0(self):
        with MockServer() as mock:
            check(mock.base_url, "n")
        self.assertEqual(sampling_sent(mock), [["seed"]])

    def test_the_users_own_temperature_is_never_dropped(self):
        with MockServer([refusing(["temperature"], named=True)]) as mock:
            report = check(mock.base_url, "chat", extra_body={"temperature": 0.7})
        self.assertEqual([json.loads(one.raw)["temperature"] for one in mock.requests], [0.7])
        self.assertEqual(codes(report), ["sampling_rejected"])


class CeilingTest(unittest.TestCase):
    def test_max_requests_caps_the_conditional_requests(self):
        with MockServer([refusing(["temperature"], named=True)]) as mock:
            report = check(mock.base_url, "chat", max_requests=1)
        self.assertEqual((len(mock.requests), codes(report)), (1, ["sampling_rejected"]))

    def test_no_server_draws_more_requests_than_the_plan_allows(self):
        for seed in range(8):
            chance = random.Random(seed)

            def edit(body, request, chance=chance):
                if chance.random() < 0.6:
                    raise refusal("No.", param=chance.choice([None, "seed", "temperature"]))

            with MockServer([Fault("custom", "", "test", "request", ANY, (), (), edit)]) as mock:
                check(mock.base_url, "all")
            plan = build_plan(Config(base_url=mock.base_url, model="mock-chat", probes="all"))
            self.assertLessEqual(len(mock.requests), plan.requests + plan.conditional_requests)

    def test_the_plan_shows_the_conditions(self):
        words = ("plan", "--base-url", "http://127.0.0.1:9/v1", "--model", "m", "--probes", "core")
        shown = cli(*words, "--format", "json").json()
        self.assertEqual((shown["request_count"], shown["request_ceiling"]), (7, 33))
        self.assertIn(shown["conditional"][0]["condition"], cli(*words).out)
