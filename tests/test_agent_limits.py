"""What our run gets past, and the real agent does not, is never said to work."""

import json
import unittest

from llm_handshake.agents.loop import profile_named
from llm_handshake.http.exchange import Exchange
from llm_handshake.mock.messages import refusal
from llm_handshake.report.model import AGENTS
from llm_handshake.wire.jsontext import every_object
from llm_handshake.wire.reply import Reply
from tests.test_agents import checked, in_every_dialect, verdict


class PassingErrorTests(unittest.TestCase):
    def test_each_agent_gives_up_where_the_real_one_did(self):
        cases = (
            (429, {}, ["codex"]),
            (429, {"retry-after": "1s"}, ["codex"]),
            (429, {"retry-after": "5"}, []),
            (429, {"retry-after": "61"}, ["claude-code"]),
            (503, {"retry-after": "290"}, ["claude-code"]),
            (503, {"x-should-retry": "false"}, ["claude-code"]),
            (529, {}, []),
            (403, {}, ["claude-code", "opencode"]),
            (403, {"x-should-retry": "true"}, ["opencode"]),
        )
        profiles = [profile_named(agent) for agent in AGENTS]
        for status, headers, expected in cases:
            exchange = Exchange(None, status, headers)
            stopped = [
                one.name for one in profiles if one.gives_up_at(Reply(exchange, one.dialect))
            ]
            self.assertEqual(stopped, expected, (status, headers))

    def test_the_finding_points_at_the_error_and_the_run_is_complete(self):
        report, _ = checked("codex", "large-request-rate-limited-once")
        result = report.results[0]
        (finding,) = result.findings
        self.assertEqual(finding.code, "agent_gives_up")
        self.assertEqual(result.requests[finding.request].status, 429)
        self.assertTrue(report.complete)

    def test_a_404_in_the_second_turn_is_not_an_absent_api(self):
        def for_a_result(task, request):
            if task.messages_of("tool"):
                raise refusal("No upstream", 404)

        for agent in AGENTS:
            found = verdict(agent, in_every_dialect("task", for_a_result))
            self.assertEqual((found.verdict, found.codes), ("breaks", ("request_rejected",)), agent)

    def test_two_different_errors_are_not_called_one_error_twice(self):
        first = iter([403])

        def for_a_result(task, request):
            if task.messages_of("tool"):
                raise refusal("No upstream", next(first, 503))

        report, _ = checked("codex", in_every_dialect("task", for_a_result))
        self.assertIn("HTTP 503 on the second try", report.results[0].findings[0].seen)


def drop_argument_descriptions(body, request):
    for schema in list(every_object(body.get("tools"))):
        for argument in schema.get("properties", {}).values():
            argument.pop("description", None)


class LostInputTests(unittest.TestCase):
    def test_schemas_that_lose_their_descriptions_are_seen_in_the_counts(self):
        for agent in AGENTS:
            found = verdict(agent, in_every_dialect("request", drop_argument_descriptions))
            self.assertEqual((found.verdict, found.codes), ("limited", ("request_part_dropped",)))

    def test_a_gateway_that_counts_no_tools_has_lost_no_schema(self):
        def count_without_tools(usage, request):
            rest = {name: member for name, member in request.sent.items() if name != "tools"}
            usage.input = len(json.dumps(rest)) // 4
            usage.total = usage.input + usage.output

        for agent in AGENTS:
            found = verdict(agent, in_every_dialect("usage", count_without_tools))
            self.assertEqual(found.verdict, "works", agent)

    def test_a_dropped_system_turn_is_not_taken_for_a_small_context(self):
        found = verdict("claude-code", "messages-system-turn-dropped")
        self.assertEqual(found.codes, ("system_message_dropped",))


class SettingTests(unittest.TestCase):
    def lines(self, agent, fault):
        report, _ = checked(agent, fault)
        return report.results[0].agent.configuration

    def test_codexs_setting_stands_before_the_first_table(self):
        lines = self.lines("codex", "web-search-tool-rejected")
        table = lines.index("[model_providers.checked]")
        self.assertIn('web_search = "disabled"', lines[:table])

    def test_claude_codes_variable_is_set_before_it_starts(self):
        lines = self.lines("claude-code", "large-token-limit-rejected")
        expected = ("export CLAUDE_CODE_MAX_OUTPUT_TOKENS=8192", "claude --model mock-chat")
        self.assertEqual(lines[-2:], expected)
