"""The shrinker in a run: its findings, its place in the plan, and what it leaves alone."""

import json
import random
import unittest

from llm_handshake import Config, build_plan, read_requests, run_checks
from llm_handshake.catalogue.registry import all_probes
from llm_handshake.config import Prices
from llm_handshake.engine.plan import Plan, planned_requests
from llm_handshake.engine.plan_view import plan_as_text
from llm_handshake.engine.run import run_plan
from llm_handshake.mock import MockServer, faults
from llm_handshake.mock.messages import refusal
from llm_handshake.probes.probe import script
from tests.agent_requests import CANARY, chat_request, responses_request
from tests.planted_refusals import in_schema, token_limit
from tests.support import check, codes, findings

BODY = chat_request(random.Random(3))
HAS_PATTERN = in_schema(lambda schema: "pattern" in schema)


def refusing(test, status=400, message="Bad request"):
    def edit(body, request):
        if test(body):
            raise refusal(message, status)

    return faults.Fault("planted", "", "", "request", faults.ANY, frozenset(), (), edit)


def config_of(url, body=BODY, **settings):
    return Config(base_url=url, requests=read_requests(body), allow_inference=True, **settings)


def run(*planted, body=BODY, **settings):
    with MockServer(planted) as mock:
        return run_checks(config_of(mock.base_url, body, **settings))


def command_of(report, finding):
    return report.results[0].requests[finding.request].curl


class FindingTest(unittest.TestCase):
    def test_the_path_the_workaround_and_the_minimal_command(self):
        report = run(refusing(HAS_PATTERN))
        (finding,) = findings(report)
        self.assertEqual((finding.code, finding.severity), ("part_rejected", "warn"))
        self.assertRegex(finding.path, r"^tools\[\d+]\.function\.parameters\.properties.*pattern$")
        self.assertEqual(finding.workaround, "Leave out `pattern` in a schema.")
        self.assertIn('"pattern"', command_of(report, finding))
        self.assertLess(len(command_of(report, finding)), 600)

    def test_two_causes_in_responses(self):
        body = responses_request(random.Random(1)) | {"top_p": 1}
        body["tools"] = [tool for tool in body["tools"] if tool["type"] == "function"]
        planted = refusing(lambda body: "top_p" in body or token_limit(body) > 8192)
        part, limit = findings(run(planted, body=body))
        self.assertEqual((part.code, part.path), ("part_rejected", "top_p"))
        self.assertEqual(limit.seen, "HTTP 400 for 8193 as `max_output_tokens`; 8192 was accepted")

    def test_a_later_cause_has_its_path_in_the_request_as_it_was_given(self):
        def tool(name, schema):
            parameters = {"type": "object", "properties": {"q": schema}}
            return {"type": "function", "name": name, "parameters": parameters}

        tools = [{"type": "custom", "name": "a"}, tool("b", {"type": "string", "pattern": "x"})]
        body = {"model": "mock-chat", "input": "Hi", "tools": tools}
        planted = refusing(lambda body: '"custom"' in json.dumps(body) or HAS_PATTERN(body))
        paths = {finding.path for finding in findings(run(planted, body=body))}
        self.assertEqual(paths, {"tools[0]", "tools[1].parameters.properties.q.pattern"})

    def test_to_leave_out_every_tool_is_no_workaround(self):
        (finding,) = findings(run(refusing(lambda body: "tools" in body)))
        self.assertEqual(
            (finding.path, finding.severity, finding.workaround), ("tools", "fail", "")
        )

    def test_a_request_that_is_refused_in_every_form_fails(self):
        (finding,) = findings(run(refusing(lambda body: True)))
        self.assertEqual((finding.code, finding.severity), ("request_rejected", "fail"))
        self.assertIn("the plainest form of the request is refused too", finding.seen)

    def test_a_500_that_only_some_requests_get(self):
        self.assertEqual(codes(run(refusing(HAS_PATTERN, 500))), ["part_causes_server_error"])

    def test_neither_the_users_text_nor_the_servers_is_quoted(self):
        for test in (HAS_PATTERN, lambda body: CANARY in json.dumps(body["messages"])):
            report = run(refusing(test, message=f"Bad {CANARY}"))
            self.assertIn("part_rejected", codes(report))
            self.assertNotIn(CANARY, repr(report).upper())

    def test_a_script_receives_the_reply_to_the_repaired_request(self):
        seen = []

        def remember(step):
            seen.append((yield step))
            return []

        probe = next(probe for probe in all_probes() if probe.name == "tool-schemas")
        step = probe.steps[0]
        probes = (probe._replace(script=script(remember, step=step)),)
        with MockServer([refusing(HAS_PATTERN)]) as mock:
            config = Config(base_url=mock.base_url, model="mock-chat", allow_inference=True)
            run_plan(Plan(config, probes, planned_requests(config, probes), {}))
        (reply,) = seen
        self.assertTrue(reply.answered)
        self.assertIn("tools", reply.asked)
        self.assertFalse(HAS_PATTERN(reply.asked))


class LimitTest(unittest.TestCase):
    def test_the_plan_shows_it(self):
        plan = build_plan(config_of("http://127.0.0.1:9/v1"))
        self.assertIn("If request is refused, up to 40 smaller forms of it", plan_as_text(plan))

    def test_max_requests_caps_it_and_the_finding_says_so(self):
        report = run(refusing(HAS_PATTERN), max_requests=4)
        (finding,) = findings(report)
        self.assertEqual((report.totals.requests, finding.code), (4, "request_rejected"))
        self.assertIn("after 3 smaller forms, the search had to stop", finding.seen)

    def test_max_cost_caps_it(self):
        prices = Prices(input=1, output=1)
        cost = build_plan(config_of("http://127.0.0.1:9/v1", prices=prices)).usual_cost
        report = run(refusing(HAS_PATTERN), prices=prices, max_cost=cost)
        self.assertLessEqual(report.totals.cost, cost)
        self.assertEqual(codes(report), ["request_rejected", "part_rejected"])

    def test_what_is_not_about_the_request_is_not_shrunk(self):
        for status in (401, 402, 403, 502):
            with self.subTest(status):
                self.assertEqual(run(refusing(HAS_PATTERN, status)).totals.requests, 1)
        self.assertEqual(run(refusing(lambda body: True, 500)).totals.requests, 3)

    def test_a_quota_that_ends_during_the_search_stops_the_run(self):
        report = run(refusing(lambda body: token_limit(body) == 16, 402), refusing(HAS_PATTERN))
        self.assertEqual(report.totals.requests, 2)
        self.assertIn("quota_exhausted", codes(report))
        self.assertFalse(report.complete)

    def test_a_later_pass_sends_only_the_request_and_its_repair(self):
        once, thrice = (run(refusing(HAS_PATTERN), repeat=count) for count in (1, 3))
        self.assertEqual(thrice.totals.requests, once.totals.requests + 4)
        self.assertEqual([(one.code, one.runs) for one in findings(thrice)], [("part_rejected", 3)])

    def test_a_step_that_does_not_ask_for_it_is_not_shrunk(self):
        with MockServer([refusing(lambda body: "response_format" in body)]) as mock:
            self.assertEqual(codes(check(mock.base_url, "chat,json")), ["request_rejected"])


class SharingTest(unittest.TestCase):
    def test_searches_that_run_side_by_side_all_find_their_cause(self):
        probes = "tool-schemas,tool-definitions,role-orders,agent-history,null-parameters"
        with MockServer([refusing(lambda body: "seed" in body)], delay=0.02) as mock:
            report = check(mock.base_url, probes, extra_body={"seed": 1}, concurrency=8)
        paths = [[finding.path for finding in result.findings] for result in report.results]
        self.assertEqual(paths, [["seed"]] * 5)
