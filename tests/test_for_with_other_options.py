"""--for together with other options, with several clients, and on saved reports."""

import json

from llm_handshake.mock import MockServer
from llm_handshake.report.model import OPENAI_SDKS

from .terminal import TerminalCase


class ForCase(TerminalCase):
    def check(self, *options, faults=()):
        with MockServer(faults=faults) as mock:
            endpoint = ("--base-url", mock.base_url, "--model", "mock-chat", "--no-auth")
            return self.main("check", *endpoint, "--allow-inference", *options)


class Selection(ForCase):
    def test_only_check_takes_an_agent(self):
        for command in (("inspect", "reply.txt"), ("watch", "--base-url", "http://127.0.0.1:9")):
            self.assertEqual(self.main(*command, "--for", "codex"), 2)
            self.assertIn("run check --for codex", self.err)

    def test_an_agent_is_checked_beside_the_probes_of_a_config_file(self):
        config = self.write("team.ini", "[local]\nprobes = chat\n")
        self.assertEqual(self.check("--config", config, "--for", "codex", "--format", "json"), 0)
        probes = [result["probe"] for result in json.loads(self.out)["results"]]
        self.assertEqual(probes, ["chat", "codex"])

    def test_an_agent_that_is_named_twice_is_checked_once(self):
        self.main("demo", "--probes", "opencode", "--for", "opencode", "--format", "json")
        probes = [result["probe"] for result in json.loads(self.out)["results"]]
        self.assertEqual(probes, ["opencode"])

    def test_a_refused_request_of_the_users_fails_the_gate_beside_an_agent(self):
        body = {"model": "mock-chat", "messages": [{"role": "user", "content": "Hi"}], "n": 2}
        options = ("--for", "codex", "--request", self.write("mine.json", json.dumps(body)))
        self.assertEqual(self.check(*options), 0)
        self.assertEqual(self.check(*options, faults=["n-rejected"]), 1)
        self.assertIn("codex: works", self.out)

    def test_explain_lists_the_agents_probes(self):
        self.main("explain")
        self.assertIn("a tool loop in the shape and size of Claude Code", self.out)

    def test_the_json_has_the_other_sdks_as_in_0_1_0(self):
        self.check("--probes", "chat", "--for", "openai-node", "--format", "json")
        self.assertEqual(list(json.loads(self.out)["clients"]), list(OPENAI_SDKS))


class AClientThatWasNotChecked(ForCase):
    def test_an_absent_api_does_not_work_with_its_sdk(self):
        options = ("--probes", "chat,messages-text", "--for", "openai-node,anthropic-python")
        self.assertEqual(self.check(*options, faults=["messages-route-absent"]), 1)
        self.assertIn("Capabilities with openai-node, anthropic-python: unknown", self.out)

    def test_a_saved_report_says_so(self):
        self.check("--for", "codex", "--output", "codex.json")
        for clients in ("opencode", "codex,opencode"):
            with self.subTest(clients):
                self.main("report", "codex.json", "--for", clients)
                self.assertIn("opencode: unknown\n", self.out)
                self.assertIn("opencode: nothing that this client uses was checked\n", self.out)


class AnAgentsVerdict(ForCase):
    def test_a_cap_on_requests_does_not_turn_works_into_breaks(self):
        faults = ["messages-context-management-rejected"]
        self.assertEqual(self.check("--for", "claude-code", faults=faults), 0)
        self.assertEqual(self.check("--for", "claude-code", "--max-requests", 4, faults=faults), 1)
        self.assertIn("Capabilities with claude-code: unknown", self.out)
        self.assertIn("--max-requests", self.out)

    def test_the_configuration_names_the_setting_that_it_needs(self):
        self.check("--for", "codex", faults=["web-search-tool-rejected"])
        self.assertIn('\n  web_search = "disabled"\n  [model_providers.checked]', self.out)

    def test_the_configuration_names_the_options_that_it_lacks(self):
        self.check("--for", "opencode", "--query", "api-version=1")
        self.assertIn("// The check also used --query.", self.out)
