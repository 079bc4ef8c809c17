"""A finding counts only against the capability that it harms, and --for gates on the verdicts."""

import json
import unittest
from dataclasses import replace

from llm_handshake import Config, reporting, run_checks
from llm_handshake.catalogue.registry import all_probes, all_rules
from llm_handshake.engine.plan import build_plan
from llm_handshake.mock import MockServer
from llm_handshake.report.model import ANTHROPIC_SDK_HEADERS
from llm_handshake.verdicts import reach
from llm_handshake.verdicts.capabilities import capabilities, not_offered
from llm_handshake.verdicts.profiles import PROFILES
from tests import ROOT
from tests.samples import UNHARMED, finding, report, result, skipped
from tests.terminal import TerminalCase

LOOPS = ("tool-loop", "streamed-tool-loop")
STREAMED = ("streaming", "streamed-tool-calls", "streamed-tool-loop")


def config_for(url, probes):
    return Config(base_url=url, model="mock-chat", probes=probes, allow_inference=True)


def run(probes, *faults):
    with MockServer(faults) as server:
        return run_checks(config_for(server.base_url, probes.split(",")))


def exceptions(checked, client=None):
    """The verdicts other than `works`."""
    found = capabilities(checked, client)
    return {name: one.verdict for name, one in found.items() if one.verdict != "works"}


def workarounds(checked):
    return {found.workaround for one in checked.results for found in one.findings}


class Declarations(unittest.TestCase):
    def test_every_probe_says_what_it_exercises(self):
        self.assertEqual([probe.name for probe in all_probes() if not probe.exercises], [])

    def test_the_manual_names_every_capability_of_a_dialect(self):
        manual = (ROOT / "docs/reports.md").read_text(encoding="utf-8")
        self.assertEqual([name for name in reach.OF_A_DIALECT if f"`{name}`" not in manual], [])

    def test_every_code_that_has_its_own_capability_exists(self):
        for patterns in reach.ABOUT.values():
            for pattern in patterns:
                self.assertTrue(any(reach.matches(code, pattern) for code in all_rules()), pattern)

    def test_what_a_rule_is_about_is_a_capability(self):
        declared = {rule.about for rule in all_rules().values()} - {None, ANTHROPIC_SDK_HEADERS}
        self.assertIn("thinking", declared)
        self.assertLessEqual(declared, set(reach.OF_A_DIALECT))

    def test_app_is_small_and_exercises_what_an_sdk_needs(self):
        self.assertLessEqual(build_plan(config_for("http://localhost/v1", ["app"])).requests, 16)
        checked = run("app")
        self.assertEqual(set(capabilities(checked)), set(PROFILES["openai-node"].needs))
        self.assertEqual(exceptions(checked), {})

    def test_core_claims_nothing_about_a_tool_loop(self):
        found = capabilities(run("core", "arguments-incomplete-json"))
        self.assertEqual(found["streamed-tool-calls"].verdict, "breaks")
        self.assertTrue(found.keys().isdisjoint(LOOPS))

    def test_another_dialect_has_a_prefix(self):
        found = capabilities(run("responses"))
        self.assertEqual(found["responses.tool-loop"].verdict, "works")
        self.assertEqual([name for name in found if not name.startswith("responses.")], [])


class Reach(unittest.TestCase):
    def test_a_refused_second_turn_breaks_only_the_loops(self):
        checked = run("app", "tool-role-rejected")
        self.assertEqual(exceptions(checked), dict.fromkeys(LOOPS, "breaks"))
        self.assertEqual(reporting.gate(checked), 1)

    def test_a_blocked_user_agent_breaks_the_sdk_that_sends_it(self):
        found = capabilities(run("app", "cdn-blocks-sdk-user-agent"), "openai-python")
        self.assertNotIn(found["chat"].verdict, ("works", "unknown"))

    def test_a_model_that_calls_only_after_examples_leaves_tools_unknown(self):
        checked = run("app", "model-needs-examples")
        names = ("tool-calls", "streamed-tool-calls", *LOOPS)
        self.assertEqual(exceptions(checked), dict.fromkeys(names, "unknown"))
        self.assertEqual({one.status for one in checked.results}, {"pass"})

    def test_a_broken_stream_leaves_plain_calls_alone(self):
        for fault in ("stream-rejected", "message-instead-of-delta"):
            self.assertEqual(exceptions(run("app", fault)), dict.fromkeys(STREAMED, "breaks"))

    def test_refused_stream_options_are_a_limit_on_streaming(self):
        checked = run("core", "stream-options-rejected")
        self.assertEqual(exceptions(checked), {"streaming": "limited", "usage": "limited"})
        self.assertEqual(reporting.gate(checked), 1)

    def test_a_forced_call_does_not_show_that_the_model_can_choose_one(self):
        self.assertEqual(exceptions(run("app", "model-invents-tool"))["tool-loop"], "unknown")

    def test_app_sees_a_stream_lose_text(self):
        for fault in ("first-delta-lost", "delta-whitespace-stripped"):
            found = exceptions(run("app", fault))
            self.assertEqual(found, {"streaming": "breaks", "streamed-tool-loop": "breaks"})

    def test_what_every_request_had_to_change_limits_every_reply(self):
        found = exceptions(run("app", "max-tokens-rejected"))
        self.assertEqual(found, dict.fromkeys(set(reach.REPLIES) - {"json-mode"}, "limited"))

    def test_a_loop_needs_an_answer(self):
        found = exceptions(run("app", "model-says-nothing"))
        self.assertEqual([found[name] for name in ("chat", *LOOPS)], ["unknown"] * 3)

    def test_a_broken_call_harms_the_loop(self):
        found = exceptions(run("app", "gateway-drops-tool-deltas"))
        self.assertEqual(found, dict.fromkeys(STREAMED[1:], "breaks"))

    def test_wrong_counts_harm_usage_unless_the_client_throws(self):
        clients = {**UNHARMED, "litellm": "wrong", "vercel-ai": "raises"}
        wrong = finding("usage_total_wrong", "warn", clients=clients)
        checked = report(result("tool-auto", wrong, exercises=("tool-calls",)))
        self.assertEqual(exceptions(checked, "litellm"), {"usage": "breaks"})
        self.assertEqual(
            exceptions(checked, "vercel-ai"), {"tool-calls": "breaks", "usage": "breaks"}
        )

    def test_a_fault_of_every_reply_is_not_blamed_on_an_option(self):
        checked = report(
            result("chat", finding(any_client=True), exercises=("chat",)),
            result("stop", finding(any_client=True), exercises=("stop",)),
            result("n", finding("other", any_client=True), exercises=("several-choices",)),
        )
        self.assertEqual(exceptions(checked), {"chat": "breaks", "several-choices": "breaks"})


class Verdicts(unittest.TestCase):
    def test_a_helper_is_a_limit(self):
        checked = run("stream", "role-never-sent")
        streaming = capabilities(checked, "openai-node")["streaming"]
        self.assertEqual((streaming.verdict, streaming.codes), ("limited", ("role_missing",)))
        self.assertIn(".stream()", streaming.condition)
        self.assertEqual(exceptions(checked, "vercel-ai"), {})

    def test_no_evidence_is_unknown(self):
        for silent in (
            skipped("a"),
            result("a", finding("no_tool_call", "warn", "model")),
            result("a", finding("input_unproven", "note")),
            result("a", finding("timeout", "fail", "setup", any_client=True)),
        ):
            self.assertEqual(exceptions(report(silent)), {"chat": "unknown"})

    def test_a_run_that_stopped_proves_nothing_of_a_half_checked_capability(self):
        checked = report(result("a"), skipped("b"))
        self.assertEqual(exceptions(checked), {})
        self.assertEqual(exceptions(replace(checked, stopped="timeout")), {"chat": "unknown"})

    def test_what_no_sdk_can_send_harms_no_sdk(self):
        checked = report(result("a", finding(beyond_sdks=True), exercises=("errors",)))
        self.assertEqual(exceptions(checked, "litellm"), {})
        self.assertEqual(reporting.gate(checked, for_clients=["litellm"]), 0)

    def test_a_stopgap_is_no_way_to_use_it(self):
        for workaround, verdict in (("Do so.", "limited"), ("As a stopgap, retry.", "breaks")):
            checked = report(result("a", finding(any_client=True, workaround=workaround)))
            self.assertEqual(exceptions(checked), {"chat": verdict})


class Workarounds(unittest.TestCase):
    def test_the_other_form_is_advised_only_when_it_passed(self):
        advice = "Send max_tokens; this server does not honour max_completion_tokens."
        fault = "max-completion-tokens-ignored"
        self.assertIn(advice, workarounds(run("token-limit,token-limit-other", fault)))
        self.assertEqual(workarounds(run("token-limit-other", fault)), {""})

    def test_system_is_advised_only_when_it_works(self):
        advice = "Send system, not developer"
        checked = run("chat,system,developer", "developer-role-rejected")
        self.assertEqual(exceptions(checked), {"developer-messages": "limited"})
        self.assertEqual(capabilities(checked)["developer-messages"].condition, advice)
        self.assertNotIn(f"{advice}.", workarounds(run("developer", "developer-role-rejected")))

    def test_not_to_stream_does_not_mend_streaming(self):
        checked = run("chat,stream", "message-instead-of-delta")
        self.assertEqual(workarounds(checked), {"Send this request without streaming."})
        self.assertEqual(exceptions(checked), {"streaming": "breaks"})


class ForAClient(TerminalCase):
    def demo(self, *options):
        code = self.main("demo", "--format", "json", *options)
        return code, json.loads(self.out)

    def test_it_selects_app_and_shows_that_client_alone(self):
        code, saved = self.demo("--for", "vercel-ai")
        self.assertEqual((code, saved["for_clients"]), (0, ["vercel-ai"]))
        self.assertEqual(saved["capabilities"]["streamed-tool-loop"]["verdict"], "works")

    def test_plan_shows_what_it_selects(self):
        plan = ("plan", "--base-url", "http://localhost/v1", "--model", "m")
        self.assertEqual(self.main(*plan, "--probes", "app"), 0)
        expected = self.out
        self.assertEqual(self.main(*plan, "--for", "langchain"), 0)
        self.assertEqual(self.out, expected)

    def test_a_limit_fails_until_it_is_accepted(self):
        options = ("--for", "openai-node", "--fault", "role-never-sent")
        self.assertEqual(self.demo(*options)[0], 1)
        code, saved = self.demo(*options, "--ignore", "role_missing")
        streaming = saved["capabilities"]["streaming"]
        self.assertEqual((code, streaming["verdict"]), (0, "limited"))
        self.assertIn("accepted with --ignore", streaming["condition"])

    def test_unknown_is_no_pass_for_what_the_client_needs(self):
        silent = result("a", finding("no_tool_call", "warn", "model"), exercises=("tool-loop",))
        for selection, code in (("app", 1), ("agent", 0)):
            checked = report(result("chat"), silent, selection=(selection,))
            self.assertEqual(reporting.gate(checked, for_clients=["litellm"]), code)

    def test_an_absent_api_is_no_success(self):
        checked = run("chat,responses", "responses-route-absent")
        self.assertEqual(
            (not_offered(checked), list(capabilities(checked))[-1]), (["responses"], "usage")
        )
        self.assertEqual(reporting.gate(checked), 0)
        self.assertEqual(reporting.gate(checked, for_clients=["openai-node"]), 1)
        everything = replace(checked, selection=("all",))
        self.assertEqual(reporting.gate(everything, for_clients=["openai-node"]), 0)


class OtherSources(TerminalCase):
    def test_a_check_that_0_1_0_saved(self):
        checked = reporting.load(ROOT / "fixtures/release-0.1.0/check.json")
        self.assertEqual(set(exceptions(checked)), {*STREAMED[:2], "usage"})
        self.assertEqual(capabilities(checked)["responses.chat"].verdict, "works")

    def test_a_saved_reply(self):
        recording = ROOT / "fixtures/recordings/ollama-tools/stream.http"
        request = recording.with_suffix(".request.json")
        self.main("inspect", recording, "--request", request, "--format", "json")
        self.assertEqual(list(json.loads(self.out)["capabilities"]), ["streaming"])
