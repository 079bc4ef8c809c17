"""`--for` with a coding agent: what is sent, the verdict, and what the reader is told."""

import json
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from llm_handshake import Config, build_plan, reporting, run_checks
from llm_handshake.agents import answers, calls, reading
from llm_handshake.agents.loop import profile_named
from llm_handshake.agents.profile import Endpoint
from llm_handshake.agents.readers import claude_code, codex, opencode
from llm_handshake.agents.steps import MOST_EVENTS
from llm_handshake.catalogue.registry import all_rules
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import EVERY_DIALECT, Fault
from llm_handshake.mock.messages import refusal
from llm_handshake.report.model import AGENTS
from llm_handshake.verdicts.capabilities import capabilities
from llm_handshake.verdicts.gating import gate
from tests import ROOT
from tests.support import config_for

OUTCOMES = json.loads((ROOT / "scripts/measure_clients/agents/outcomes.json").read_text())


def checked(agent, *faults, **settings):
    with MockServer(faults) as mock:
        report = run_checks(config_for(mock.base_url, agent, **settings))
    return replace(report, for_clients=(agent,)), list(mock.requests)


def verdict(agent, *faults):
    return capabilities(checked(agent, *faults)[0], agent)[agent]


def in_every_dialect(stage, edit):
    return Fault("own", "", "", stage, EVERY_DIALECT, frozenset(), (), edit)


class RequestTests(unittest.TestCase):
    def test_each_loop_works_in_its_dialect_with_its_headers_and_size(self):
        expected = {
            "codex": ("/v1/responses", "originator", 41_000),
            "claude-code": ("/v1/messages?beta=true", "anthropic-beta", 49_000),
            "opencode": ("/v1/chat/completions", "x-session-id", 31_000),
        }
        for agent, (path, header, size) in expected.items():
            with self.subTest(agent):
                report, (first, second, _, _) = checked(agent)
                self.assertEqual(report.results[0].findings, ())
                self.assertEqual(gate(report, for_clients=[agent]), 0)
                self.assertEqual((first.path, second.path), (path, path))
                self.assertIn(header, second.headers)
                self.assertAlmostEqual(len(first.raw) / size, 1, delta=0.15)

    def test_a_request_without_a_token_limit_still_has_a_cost(self):
        plan = build_plan(config_for("http://127.0.0.1:1/v1", "codex"))
        self.assertNotIn("max_output_tokens", json.loads(plan.planned[0].request.body))
        self.assertGreaterEqual(plan.max_output_tokens, 3 * MOST_EVENTS)

    def test_an_explicit_token_limit_is_kept(self):
        _, requests = checked("codex", max_output_tokens=200)
        self.assertEqual({request.sent["max_output_tokens"] for request in requests}, {200})

    def test_a_profile_loads_only_when_it_is_named(self):
        program = (
            "import sys; from llm_handshake import Config, build_plan;"
            "build_plan(Config(base_url='http://127.0.0.1:1/v1', model='m', probes='all,codex'));"
            "print(*sys.modules)"
        )
        modules = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT / "src").split()
        self.assertIn(b"llm_handshake.agents.codex", modules)
        self.assertNotIn(b"llm_handshake.agents.opencode", modules)


class VerdictTests(unittest.TestCase):
    def test_only_what_harms_that_agent_counts(self):
        cases = (
            ("codex", "sequence-number-missing", "works"),
            ("codex", "response-item-done-repeated", "breaks"),
            ("codex", "stream-cached-tokens-missing", "breaks"),
            ("codex", "responses-route-absent", "breaks"),
            ("codex", "namespaced-tools-dropped", "limited"),
            ("opencode", "role-never-sent", "works"),
            ("opencode", "stream-prompt-tokens-wrong", "works"),
            ("opencode", "finish-reason-never-sent", "breaks"),
            ("claude-code", "messages-system-turn-rejected", "works"),
            ("claude-code", "messages-thinking-replay-rejected", "works"),
            ("claude-code", "messages-system-turn-crash", "breaks"),
            ("claude-code", "messages-event-lines-missing", "limited"),
        )
        for agent, fault, expected in cases:
            with self.subTest(fault):
                self.assertEqual(verdict(agent, fault).verdict, expected)

    def test_a_small_context_breaks_them_all(self):
        for agent in AGENTS:
            self.assertEqual(verdict(agent, "small-context").verdict, "breaks", agent)

    def test_a_stated_context_that_is_too_small_needs_no_search(self):
        def refuse(task, request):
            raise refusal("max_tokens=32000 cannot be greater than max_model_len=4096.")

        report, requests = checked("opencode", in_every_dialect("task", refuse))
        self.assertEqual(len(requests), 1)
        self.assertIn("a context of 4,096", capabilities(report, "opencode")["opencode"].condition)

    def test_instructions_that_never_reach_the_model_break_the_loop(self):
        self.assertEqual(verdict("codex", "prompt-silently-truncated").verdict, "breaks")
        self.assertEqual(verdict("claude-code", "messages-system-turn-dropped").verdict, "breaks")
        self.assertEqual(verdict("opencode", "system-message-dropped").verdict, "breaks")

    def test_a_context_that_cuts_the_whole_prompt_is_seen_in_the_counts(self):
        def cut(usage, request):
            usage.input = min(usage.input, 4096)
            usage.total = usage.input + usage.output

        for agent in AGENTS:
            found = verdict(agent, in_every_dialect("usage", cut))
            self.assertEqual((found.verdict, found.codes), ("breaks", ("prompt_truncated",)), agent)

    def test_a_cut_is_seen_when_the_second_turn_has_only_an_estimate(self):
        def cut_the_first_turn(usage, request):
            if "tool_use_id" not in str(request.body):
                usage.input = min(usage.input, 4096)

        found = verdict("claude-code", in_every_dialect("usage", cut_the_first_turn))
        self.assertEqual((found.verdict, found.codes), ("breaks", ("prompt_truncated",)))

    def test_without_a_call_the_second_turn_is_still_sent_and_nothing_works(self):
        def decline(task, request):
            task.tool_choice = "none"

        for agent in AGENTS:
            report, requests = checked(agent, in_every_dialect("task", decline))
            self.assertIn(b"call00000", requests[1].raw)
            self.assertEqual(capabilities(report, agent)[agent].verdict, "unknown")
            self.assertEqual(gate(report, for_clients=[agent]), 1)

    def test_a_model_that_runs_on_is_left(self):
        report, _ = checked("opencode", "model-runs-on")
        events = sum(count for _, count in report.results[0].requests[1].timeline)
        self.assertGreaterEqual(events, MOST_EVENTS)
        self.assertEqual(capabilities(report, "opencode")["opencode"].codes, ("model_ran_on",))

    def test_a_refused_member_comes_with_the_setting_that_removes_it(self):
        cases = (
            ("codex", "web-search-tool-rejected", 'web_search = "disabled"'),
            ("claude-code", "large-token-limit-rejected", "CLAUDE_CODE_MAX_OUTPUT_TOKENS=8192"),
            ("opencode", "large-token-limit-rejected", "OUTPUT_TOKEN_MAX=8192"),
        )
        for agent, fault, setting in cases:
            found = verdict(agent, fault)
            self.assertEqual(found.verdict, "limited", agent)
            self.assertIn(setting, found.condition)

    def test_an_agent_that_was_not_checked_passes_no_gate(self):
        report, _ = checked("codex")
        self.assertEqual(gate(report, for_clients=["opencode"]), 1)

    def test_faults_that_stopped_the_real_agent_are_not_said_to_work(self):
        every_failure = [
            (agent, fault)
            for agent, outcomes in OUTCOMES.items()
            for fault, outcome in outcomes.items()
            if outcome in ("error", "wrong")
        ]
        failed = every_failure[::3]  # `measure_clients/agents --saved` tries them all
        self.assertGreater(len(failed), 60)
        with ThreadPoolExecutor(3) as pool:
            verdicts = pool.map(lambda case: verdict(*case).verdict, failed)
        said_to_work = [case for case, one in zip(failed, verdicts, strict=True) if one == "works"]
        self.assertEqual(said_to_work, [])

    def test_every_code_that_an_obstacle_names_is_a_rule(self):
        modules = (answers, calls, reading, claude_code, codex, opencode)
        values = [value for module in modules for value in vars(module).values()]
        obstacles = [value for value in values if isinstance(value, reading.Obstacle)]
        codes = {code for obstacle in obstacles for code in obstacle.codes.split()}
        self.assertGreater(len(codes), 20)
        self.assertEqual(codes - set(all_rules()), set())


class ConfigurationTests(unittest.TestCase):
    def test_every_format_gives_the_version_the_limit_and_the_lines(self):
        report, _ = checked("codex")
        saved = reporting.report_from(json.loads(reporting.render(report, "json")), "saved")
        for name in ("text", "markdown", "html"):
            text = " ".join(reporting.render(saved, name).split())
            for expected in ("Codex 0.177.4", "about the protocol", "wire_api"):
                self.assertIn(expected, text, name)

    def test_the_lines_have_no_key_and_no_private_path(self):
        with MockServer() as mock:
            url = mock.base_url.replace("/v1", "/team-12345678/v1")
            config = Config(
                base_url=url, model="m", api_key="sk-secret", probes=AGENTS, allow_inference=True
            )
            results = run_checks(config).results
        for result in results:
            lines = "\n".join(result.agent.configuration)
            self.assertIn("/YOUR_PATH", lines)
            self.assertNotIn("sk-secret", lines)
            self.assertNotIn("team-", lines)

    def test_a_model_name_stays_text(self):
        model = '$(id) "{file:x}"'
        endpoint = Endpoint("http://host/v1", model, "KEY", "")
        claude = profile_named("claude-code").configuration(endpoint)
        self.assertEqual(claude[-1], f"claude --model '{model}'")
        _, *lines = profile_named("opencode").configuration(endpoint)
        self.assertNotIn("{file:", "".join(lines))
        self.assertEqual(json.loads("".join(lines))["provider"]["checked"]["models"], {model: {}})
