"""The probes of thinking, and JSON mode as the fallback of a schema. Both are conditional."""

import unittest

from llm_handshake import Config, build_plan
from llm_handshake.mock import MockServer
from llm_handshake.verdicts.capabilities import capabilities, not_offered
from tests.stand_ins import StandIn, all_of, limit_of, refusing
from tests.support import check, codes


def findings(report):
    return [finding for result in report.results for finding in result.findings]


def probes(report):
    return [result.probe for result in report.results]


def plan_of(*names, **settings):
    return build_plan(Config(base_url="http://127.0.0.1:9/v1", model="m", probes=names, **settings))


class ConditionTest(unittest.TestCase):
    def test_a_model_that_does_not_think_gets_only_the_fixed_requests_and_no_line(self):
        with MockServer() as mock:
            report = check(mock.base_url, "chat,json,thinking", repeat=2)
        self.assertEqual(len(mock.requests), plan_of("chat", "json", "thinking", repeat=2).requests)
        self.assertEqual(probes(report), ["chat", "json", "effort"])
        self.assertNotIn("thinking", capabilities(report))

    def test_a_probe_that_was_named_says_why_it_did_not_run(self):
        with MockServer() as mock:
            (result,) = check(mock.base_url, "thinking-off").results
        self.assertEqual(
            (result.status, result.reason), ("skip", "it runs only if the model thinks")
        )

    def test_thinking_adds_at_most_eleven_requests_to_all(self):
        with MockServer(thinking=400) as mock:
            report = check(mock.base_url, "all")
        own = [
            request.name
            for result in report.results
            for request in result.requests
            if "effort" in result.probe or "thinking-" in result.probe
        ]
        self.assertEqual((len(own), codes(report)), (11, []))
        for name in ("thinking", "effort-setting", "responses.thinking"):
            self.assertEqual(capabilities(report)[name].verdict, "works")

    def test_max_requests_caps_them(self):
        most = plan_of("chat", "thinking-off").requests + 1
        with MockServer(["effort-none-ignored"]) as mock:
            report = check(mock.base_url, "chat,thinking-off", max_requests=most)
        self.assertEqual(len(mock.requests), most)
        self.assertIn("ceiling", report.results[-1].reason)

    def test_the_plan_states_the_condition(self):
        conditions = [one.condition for one in plan_of("thinking-off").conditionals]
        self.assertIn(
            "If the model thinks, up to 5 requests may follow, for thinking-off.", conditions
        )

    def test_a_schema_is_tried_with_a_model_that_thinks_only_when_asked(self):
        with MockServer(["thinks-only-when-asked"]) as mock:
            report = check(mock.base_url, "chat,thinking")
        self.assertEqual(probes(report), ["chat", "effort", "thinking-replay", "thinking-json"])


class EffortTest(unittest.TestCase):
    def test_a_refusal_by_a_model_that_does_not_think_is_not_offered(self):
        with MockServer(["effort-not-offered"]) as mock:
            report = check(mock.base_url, "chat,effort")
        self.assertEqual(not_offered(report), ["effort-setting"])
        self.assertNotIn("effort-setting", capabilities(report))
        self.assertEqual({result.status for result in report.results}, {"pass"})

    def test_a_model_that_does_not_think_is_given_no_room_to_run_on(self):
        with MockServer() as mock:
            check(mock.base_url, "thinking,responses-effort,responses-thinking-replay")
        asked_to_think = [
            one.body for one in mock.requests if one.body.keys() & {"reasoning", "reasoning_effort"}
        ]
        self.assertEqual(list(map(limit_of, asked_to_think)), [8, 8, 16, 16])

    def test_tools_that_are_always_refused_are_not_blamed_on_the_effort(self):
        with StandIn(refusing(lambda request: "tools" in request.body)) as mock:
            report = check(mock.base_url, "chat,tools,effort")
        self.assertEqual(report.results[-1].findings, ())

    def test_tools_that_need_thinking_off_are_one_cause(self):
        def has_tools_and_thinks(request):
            return "tools" in request.body and not request.switches_thinking_off

        with StandIn(refusing(has_tools_and_thinks), thinking=9) as mock:
            report = check(mock.base_url, "chat,tools,effort")
        causes = {(one.code, one.workaround) for one in findings(report)}
        self.assertEqual([code for code, _ in causes], ["refused_while_thinking"])


class SwitchTest(unittest.TestCase):
    def test_the_switch_that_works_is_the_workaround(self):
        for fault in ("effort-none-ignored", "effort-none-rejected"):
            with self.subTest(fault), MockServer([fault]) as mock:
                (finding,) = findings(check(mock.base_url, "thinking-off"))
                self.assertIn('"thinking": {"type": "disabled"}', finding.workaround)

    def test_a_switch_of_the_users_is_not_contradicted(self):
        with MockServer(thinking=9) as mock:
            check(mock.base_url, "thinking-off", extra_body={"enable_thinking": True})
        self.assertFalse([one for one in mock.requests if one.switches_thinking_off])


class ReplayTest(unittest.TestCase):
    def test_the_name_that_arrives_is_the_workaround(self):
        with MockServer(["replayed-reasoning-dropped"]) as mock:
            (finding,) = findings(check(mock.base_url, "thinking-replay"))
        self.assertEqual(finding.path, "reasoning_content")
        self.assertEqual(finding.workaround, "Send reasoning back as reasoning.")

    def test_a_refused_call_is_not_a_pass(self):
        def orders_a_call(request):
            return "recordNumber" in str(request.body["messages"])

        with StandIn(refusing(orders_a_call), thinking=9) as mock:
            self.assertEqual(codes(check(mock.base_url, "thinking-replay")), ["request_rejected"])

    def test_a_refusal_of_any_tool_result_is_not_blamed_on_reasoning(self):
        with MockServer(["tool-role-rejected"], thinking=9) as mock:
            self.assertEqual(codes(check(mock.base_url, "thinking-replay")), ["input_unproven"])


class ShrinkingTest(unittest.TestCase):
    def test_a_second_cause_is_found_with_thinking_off(self):
        def has_tools_and_thinks(request):
            return "tools" in request.body and not request.switches_thinking_off

        rule = all_of(
            refusing(has_tools_and_thinks, "Tools need an effort of none."),
            refusing(lambda request: "stop" in request.body, "Not supported.", param="stop"),
        )
        with StandIn(rule, thinking=9) as mock:
            result = check(mock.base_url, "chat,agent-parameters").results[-1]
        self.assertEqual([(one.path, one.severity) for one in result.findings], [("stop", "warn")])


class JsonModeTest(unittest.TestCase):
    def test_json_mode_is_tried_only_if_the_schema_is_refused(self):
        def has_schema(request):
            return request.body.get("response_format", {}).get("type") == "json_schema"

        for group in ("core", "app"):
            with self.subTest(group):
                with StandIn(refusing(has_schema)) as mock:
                    structured = capabilities(check(mock.base_url, group))["structured-output"]
                self.assertEqual(structured.verdict, "limited")
                self.assertIn("json_object", structured.condition)
                with MockServer() as mock:
                    report = check(mock.base_url, group)
                self.assertNotIn("json-object", probes(report))
                self.assertEqual(len(mock.requests), plan_of(group).requests)
