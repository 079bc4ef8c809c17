"""Refusals and damage that only an agent's rarer requests meet, and servers that want one form."""

import json
import unittest

from llm_handshake.mock import faults
from llm_handshake.mock.generation import tokenize
from llm_handshake.verdicts.capabilities import capabilities
from tests.support import judged
from tests.test_rich_probes import findings, own_fault, refusing, run
from tests.test_tool_kinds import FUNCTION, OTHER, function_call, judged_response
from tests.test_weak_models import AUTO, calling


def holding(text, route=faults.CHAT, status=400):
    return refusing("No", status, lambda body: text in json.dumps(body), route)


def drop_images(task, request):
    for message in task.messages:
        message.media = []


def codes(report):
    return [finding.code for finding in findings(report)]


class CauseTests(unittest.TestCase):
    def test_each_form_is_named(self):
        responses, messages = faults.RESPONSES, "/messages"
        cases = [
            ("rough-history", holding('"text": ""'), "an empty text part"),
            ("rough-history", holding("Eur", status=500), "`arguments` that are not JSON"),
            ("responses-tool-search", holding("search_call", responses), "`tool_search_call`"),
            ("responses-tool-image", holding("input_image", responses), "`input_image`"),
            ("messages-tool-image", holding('"image"', messages), "`image` in a tool result"),
            ("messages-agent-blocks", holding('"ttl"', messages), "`ttl` in `cache_control`"),
            ("messages-agent-blocks", holding('"document"', messages), "`document`"),
            ("messages-agent-blocks", holding("is_error", messages), "`is_error`"),
        ]
        for probe, fault, words in cases:
            with self.subTest(words):
                (finding,) = findings(run([probe], fault))
                self.assertIn(words, finding.seen)

    def test_an_image_that_is_dropped_from_a_tools_result(self):
        for probe in ("responses-tool-image", "messages-tool-image"):
            route = faults.RESPONSES if probe.startswith("responses") else "/messages"
            with self.subTest(probe):
                self.assertEqual(codes(run([probe])), [])
                report = run([probe], own_fault("task", drop_images, route))
                self.assertEqual(codes(report), ["image_dropped"])

    def test_a_namespace_that_the_model_never_saw_is_not_the_models_fault(self):
        report = run(["responses-namespaced-call"], "namespaced-tools-dropped")
        (finding,) = findings(report)
        self.assertEqual(finding.code, "request_part_dropped")
        self.assertIn("plain function", finding.workaround)

    def test_counts_that_leave_out_every_tool_do_not_blame_the_namespace(self):
        def count_only_input(usage, request):
            usage.input = len(tokenize(json.loads(request.raw)["input"])) // 2 + 8
            usage.total = usage.input + usage.output

        estimated = own_fault("usage", count_only_input, faults.RESPONSES)
        report = run(["responses-namespaced-call"], "namespaced-tools-dropped", estimated)
        self.assertEqual(codes(report), ["no_tool_call"])

    def test_calls_that_need_a_tool_on_offer_have_a_workaround_in_each_dialect(self):
        def lacks_tools(body):
            has_call = "recordNumber" in str(body) or "name0" in str(body)
            return has_call and "tools" not in body

        routes = {"": faults.CHAT, "responses-": faults.RESPONSES, "messages-": "/messages"}
        for prefix, route in routes.items():
            with self.subTest(route):
                picky = refusing("No", 400, lacks_tools, route)
                (finding,) = findings(run([f"{prefix}history-without-tools"], picky))
                self.assertEqual(finding.severity, "warn")
                self.assertIn("with no `tools`", finding.seen)
                self.assertIn("Offer at least one tool", finding.workaround)

    def test_enums_of_other_values_than_strings_are_one_cause(self):
        def has_one(body):
            return any(f'"enum": {start}' in json.dumps(body) for start in ("[1", "[true"))

        (finding,) = findings(run(["tool-schemas"], refusing("No", when=has_one)))
        self.assertIn("`enum` with a value that is not a string", finding.seen)

    def test_a_second_call_in_a_turn_of_responses(self):
        def has_two(body):
            return json.dumps(body).count('"function_call"') > 1

        picky = refusing("No", when=has_two, route=faults.RESPONSES)
        (finding,) = findings(run(["responses-agent-items"], picky))
        self.assertEqual(finding.severity, "warn")
        self.assertIn("a further call in one turn", finding.seen)

    def test_a_template_may_leave_out_all_text_beside_calls(self):
        def lose(task, request):
            for message in task.messages:
                if message.calls:
                    message.texts = []

        self.assertEqual(codes(run(["rough-history"], own_fault("task", lose))), ["input_unproven"])

    def test_a_firewall_is_not_blamed_when_a_greeting_is_refused_too(self):
        report = run(["source-code"], refusing("Forbidden", 403))
        self.assertNotIn("source_code_blocked", codes(report))


class OneFormTests(unittest.TestCase):
    def test_a_server_that_wants_a_list_as_input_is_checked_in_full(self):
        report = run(["responses"], "responses-string-input-rejected")
        self.assertEqual(codes(report), ["string_input_rejected"])
        self.assertEqual([one.probe for one in report.results if one.status == "skip"], [])

    def test_a_server_that_only_streams_has_its_streams_checked(self):
        always = own_fault("request", lambda body, _: body.update(stream=True), faults.RESPONSES)
        demanding = refusing(
            "Stream must be set to true", 400, lambda b: not b.get("stream"), faults.RESPONSES
        )
        for fault, verdict in ((always, "breaks"), (demanding, "limited")):
            found = capabilities(run(["responses"], fault))
            self.assertEqual(found["responses.chat"].verdict, verdict)
            self.assertEqual(found["responses.streamed-tool-calls"].verdict, "works")

    def test_a_server_that_keeps_its_announced_connection_gets_no_note(self):
        def announce(wire, request):
            wire.headers["Keep-Alive"] = "timeout=5, max=100"

        def close(wire, request):
            wire.ending = "close"

        def say_so(wire, request):
            wire.headers["Connection"] = "close"

        for edits in ([announce], [close], [announce, close, say_so]):
            self.assertEqual(codes(run(["stream"], *(own_fault("wire", one) for one in edits))), [])


class CallTests(unittest.TestCase):
    def test_a_parser_that_changes_a_strict_tools_arguments(self):
        cases = [("    return total ", "return total", "white space"), ("12", '"12"', "a string")]
        for old, new, words in cases:

            def change(output, request, old=old, new=new):
                for call in output.calls:
                    call.arguments = tokenize("".join(call.arguments).replace(old, new))

            (finding,) = findings(run(["tool-exact"], own_fault("output", change)))
            self.assertEqual(finding.code, "tool_strict_ignored")
            self.assertIn(words, finding.seen)

    def test_a_control_token_in_a_name_is_the_servers_and_a_prefix_may_be_the_models(self):
        leaked = calling("recordNumber<|channel|>commentary", '{"value": 7}')
        self.assertEqual(judged(leaked, AUTO), {("tool_name_altered", "server")})
        prefixed = calling("functions.recordNumber", '{"value": 7}')
        self.assertEqual(judged(prefixed, AUTO), {("tool_unknown", "model")})

    def test_a_lost_namespace(self):
        tools = [OTHER, {"type": "namespace", "name": "mcp__books", "tools": [FUNCTION]}]
        for start in ("", "mcp__books.", "mcp__books__"):
            found = judged_response([function_call(f"{start}recordNumber")], tools=tools)
            self.assertEqual(found, {("tool_namespace_lost", "server")}, start)
        self.assertEqual(judged_response([function_call()], tools=[FUNCTION, *tools]), set())


class SeveralCallsTests(unittest.TestCase):
    def test_a_second_call_in_a_message_is_over_a_limit_of_one(self):
        def has_two(body):
            return any(len(one.get("tool_calls", ())) > 1 for one in body["messages"])

        (finding,) = findings(run(["agent-history"], refusing("No", when=has_two)))
        self.assertEqual(finding.code, "limit_exceeded")
        self.assertIn("Send at most 1 in", finding.workaround)

    def test_a_second_call_in_messages_is_not_a_limit_on_all_blocks(self):
        def has_two(body):
            return any(str(one).count("'tool_use'") > 1 for one in body["messages"])

        for probe in ("messages-agent-history", "messages-agent-blocks"):
            (finding,) = findings(run([probe], refusing("No", when=has_two, route="/messages")))
            self.assertIn("a further call in one turn", finding.seen)
