"""The rich probes and the group `limits`: what they name, and what they leave alone."""

import json
import unittest
from itertools import combinations, pairwise

from llm_handshake import Config, build_plan, run_checks
from llm_handshake.formats import text
from llm_handshake.mock import MockServer, faults
from llm_handshake.mock.messages import refusal
from llm_handshake.probes.rich.building import padded_parts
from llm_handshake.verdicts.capabilities import capabilities
from llm_handshake.verdicts.folding import fold
from llm_handshake.wire.jsontext import every_object, loads_or_none
from tests.support import config_for


def own_fault(stage, edit, route=faults.CHAT):
    return faults.Fault("own", "", "", stage, route, frozenset(), (), edit)


def run(probes, *server_faults):
    found = [faults.lookup(one) if isinstance(one, str) else one for one in server_faults]
    with MockServer(found) as mock:
        return run_checks(config_for(mock.base_url, probes))


def findings(report):
    return [finding for result in report.results for finding in result.findings]


def refusing(message, status=400, when=lambda body: True, route=faults.CHAT):
    def edit(body, request):
        if when(body):
            raise refusal(message, status)

    return own_fault("request", edit, route)


class CommandTests(unittest.TestCase):
    """A finding's curl commands send what the run sent, so that they show the same."""

    def test_the_control_of_a_shrunk_request(self):
        refused = "custom_tool_call"
        fault = refusing("No.", when=lambda body: refused in str(body), route="/responses")
        result = run(["responses-tool-kinds"], fault).results[-1]
        (control,) = (one for one in result.requests if one.name.endswith("-short"))
        self.assertEqual((control.status, control.template), (200, False))
        self.assertNotIn(refused, control.curl)

    def test_a_probes_own_text_is_not_masked(self):
        def has_broken_arguments(body):
            arguments = [one["arguments"] for one in every_object(body) if "arguments" in one]
            return any(text and loads_or_none(text) is None for text in arguments)

        result = run(["rough-history"], refusing("No.", when=has_broken_arguments)).results[-1]
        (finding,) = result.findings
        smallest = result.requests[finding.request]
        self.assertIn("minimal", smallest.name)
        self.assertFalse(smallest.template)
        self.assertNotIn("<your text>", smallest.curl)


class LostPartTests(unittest.TestCase):
    def test_each_set_of_parts_has_its_own_size(self):
        sizes = [part.tokens for part in padded_parts(*"abcdef")]
        sums = [sum(some) for count in range(7) for some in combinations(sizes, count)]
        self.assertEqual(len(set(sums)), 64)

    def test_two_lost_parts_are_both_named(self):
        def lose(task, request):
            for message in task.messages:
                message.calls = []
                del message.texts[1:]

        (finding,) = findings(run(["agent-history"], own_fault("task", lose)))
        self.assertEqual(finding.code, "request_part_dropped")
        self.assertIn("an earlier call and of a second part of a tool result", finding.seen)

    def test_calls_that_are_lost_when_messages_are_joined_are_told_from_other_calls(self):
        def join(task, request):
            for earlier, later in pairwise(task.messages):
                if earlier.role == later.role:
                    later.calls = []

        (finding,) = findings(run(["agent-history"], own_fault("task", join)))
        self.assertIn("those of a call in the second of two assistant messages", finding.seen)

    def test_counts_that_leave_out_every_tool_prove_nothing(self):
        hide = own_fault("task", lambda task, request: task.tools.clear())
        report = run(["tool-definitions"], hide)
        self.assertEqual([finding.code for finding in findings(report)], ["input_unproven"])

    def test_a_loss_is_still_found_after_the_request_was_repaired(self):
        report = run(["role-orders"], "late-system-message-dropped", refusing("No", when=has_empty))
        codes = [finding.code for finding in findings(report)]
        self.assertEqual(codes, ["part_rejected", "request_part_dropped"])


def has_empty(body):
    return any(message["content"] == "" for message in body["messages"])


class CapabilityTests(unittest.TestCase):
    def test_a_refused_keyword_limits_schemas_and_leaves_calls_alone(self):
        found = capabilities(run(["tools", "tool-schemas"], "unanchored-pattern-rejected"))
        self.assertEqual(found["tool-calls"].verdict, "works")
        self.assertEqual(found["tool-schemas"].verdict, "limited")
        self.assertIn("`pattern`", found["tool-schemas"].condition)

    def test_a_short_report_shows_each_cause_before_any_repeat(self):
        keywords = ('"$ref"', '"patternProperties"', '"const"')
        picky = refusing("No", when=lambda body: any(one in json.dumps(body) for one in keywords))
        (entry,) = fold(run(["tool-schemas"], picky).results)
        self.assertGreater(len(entry.cases), 3)
        self.assertEqual(len({case.finding.seen for case in entry.cases[:3]}), 3)

    def test_an_empty_tool_list_can_be_left_out(self):
        (finding,) = findings(run(["null-parameters"], "empty-tool-list-rejected"))
        self.assertEqual(finding.severity, "warn")
        self.assertIn("`tools`", finding.workaround)

    def test_a_model_that_cannot_think_is_not_told_to_stop_thinking(self):
        def edit(body, request):
            if body.get("reasoning_effort") and not body.get("reasoning"):
                raise refusal("This model does not support thinking")

        (finding,) = findings(run(["effort"], own_fault("request", edit)))
        self.assertEqual(finding.path, "reasoning_effort")

    def test_an_assistant_item_without_its_type_is_not_blamed_on_the_next_item(self):
        def is_untyped(body):
            return any(
                one.get("role") == "assistant" and "type" not in one for one in body["input"]
            )

        picky = refusing("Bad item", when=is_untyped, route=faults.RESPONSES)
        (finding,) = findings(run(["responses-agent-items"], picky))
        self.assertIn("an assistant message with no `type`", finding.seen)
        self.assertIn('"type": "message"', finding.workaround)

    def test_a_small_context_is_a_limit_and_no_fault_of_a_schema(self):
        small = refusing("Over the context length", when=lambda body: len(str(body)) > 1500)
        report = run(["tool-schemas"], small)
        self.assertEqual([finding.code for finding in findings(report)], ["prompt_too_long"])
        self.assertEqual(capabilities(report)["tool-schemas"].verdict, "unknown")
        self.assertEqual(report.totals.requests, 3)  # its own, and no search


class LimitsTests(unittest.TestCase):
    SMALL = refusing(
        "Maximum context length is 4096 tokens", when=lambda body: len(str(body)) > 9000
    )

    def test_a_small_context_is_not_searched_as_a_limit_on_tools(self):
        with MockServer([self.SMALL]) as mock:
            report = run_checks(config_for(mock.base_url, ["many-tools"]))
        self.assertEqual([finding.code for finding in findings(report)], ["prompt_too_long"])
        self.assertEqual(capabilities(report)["many-tools"].verdict, "unknown")
        with_the_tools = [request for request in mock.requests if b'"t0"' in request.raw]
        self.assertEqual(len(with_the_tools), 1)

    def test_a_long_prompt_that_is_rightly_refused_is_not_said_to_work(self):
        report = run(["long-prompt"], self.SMALL)
        self.assertEqual([finding.severity for finding in findings(report)], ["note"])
        self.assertEqual(capabilities(report)["long-prompt"].verdict, "limited")

    def test_the_budgets(self):
        url = "http://127.0.0.1:9/v1"
        rich = config_for(url, ["rich", "responses-agent-items", "responses-tool-kinds"])
        self.assertLessEqual(build_plan(rich).requests, 18)
        models = {"model": "m", "embedding_model": "e", "rerank_model": "r"}
        everything = Config(base_url=url, api_key="k", probes=["all"], **models)
        self.assertLessEqual(build_plan(everything).requests, 130)

    def test_all_leaves_them_out(self):
        plan = build_plan(config_for("http://127.0.0.1:9/v1", ["all"]))
        self.assertEqual([probe.name for probe in plan.probes if "limits" in probe.groups], [])

    def test_a_rich_run_names_the_group(self):
        self.assertIn("add limits to --probes", text.render(run(["tool-schemas"])))

    def test_the_report_has_the_limits_that_were_found(self):
        report = run(["limits"], "large-token-limit-rejected", "embeddings-batch-limited")
        shown = " ".join(text.render(report).split())
        for limit in ("8192 output tokens allowed", "129 tools accepted", "32 texts embedded"):
            self.assertIn(limit, shown)

    def test_many_tools_do_not_pass_when_they_are_cut_like_a_long_prompt(self):
        def cut(usage, request):
            usage.input = min(usage.input, 4096)
            usage.total = usage.input + usage.output

        report = run(["agent-prompt", "many-tools"], own_fault("usage", cut))
        self.assertEqual([finding.code for finding in findings(report)], ["prompt_truncated"] * 2)

    def test_a_refusal_gives_the_context_and_a_shrunk_prompt_gives_no_size(self):
        report = run(["long-prompt", "agent-prompt"], "small-context")
        self.assertIn("Limits: 2048 context tokens stated\n", text.render(report))


class WordingOfErrorsTests(unittest.TestCase):
    def test_a_member_that_the_server_demands_is_named(self):
        for message in ("'task_type' parameter is required", "Missing required field: task_type"):
            with self.subTest(message):
                report = run(["embeddings-single"], refusing(message, route="/embeddings"))
                self.assertIn("asks for `task_type`", findings(report)[0].seen)

    def test_a_refusal_inside_a_server_error_is_named(self):
        wrapped = refusing("Upstream: missing a thought_signature", 500, lambda b: "tools" in b)
        (finding,) = findings(run(["tool-auto"], wrapped))
        self.assertEqual(finding.code, "server_error")
        self.assertIn("thought signature", finding.seen)
