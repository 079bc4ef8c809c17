"""Verdicts for Anthropic's SDK, and that each family of SDKs keeps to its own APIs."""

import unittest

from llm_handshake import Config, run_checks
from llm_handshake.formats.client_wording import client_lines
from llm_handshake.mock import MockServer
from llm_handshake.report.model import OPENAI_SDKS
from llm_handshake.verdicts.capabilities import capabilities
from llm_handshake.verdicts.client_verdicts import client_verdicts
from llm_handshake.verdicts.folding import fold
from llm_handshake.verdicts.gating import gate
from llm_handshake.verdicts.profiles import probes_for

SDK = "anthropic-python"


def checked(*faults, probes=None):
    with MockServer(faults) as server:
        config = Config(
            base_url=server.base_url,
            api_key="sk-test",
            model="mock-chat",
            probes=probes or probes_for([SDK]),
            allow_inference=True,
        )
        return run_checks(config)


def verdicts(report, client=SDK):
    return {name: one.verdict for name, one in capabilities(report, client).items()}


class VerdictTests(unittest.TestCase):
    def test_a_healthy_server_works(self):
        report = checked()
        found = verdicts(report)
        self.assertEqual(set(found.values()), {"works"})
        self.assertIn("messages.streamed-tool-loop", found)
        self.assertEqual(gate(report, for_clients=[SDK]), 0)

    def test_harm_in_the_stream_helper_alone_is_a_limit(self):
        found = capabilities(checked("messages-indexes-from-one"), SDK)
        self.assertEqual(found["messages.chat"].verdict, "works")
        self.assertEqual(
            found["messages.streaming"][:2], ("limited", "not with the `.stream()` helper")
        )

    def test_a_refusal_names_the_typed_error(self):
        report = checked("messages-system-turn-crash", probes=["messages-system-turn"])
        (finding,) = report.results[0].findings
        self.assertRegex(finding.client_errors[SDK], "^InternalServerError: 500")

    def test_a_refusal_of_its_headers_limits_everything(self):
        for fault in ("messages-bearer-refused", "messages-new-version-refused"):
            self.assertEqual(set(verdicts(checked(fault)).values()), {"limited"}, fault)

    def test_a_header_that_it_does_not_send_limits_only_other_clients(self):
        report = checked("messages-x-api-key-refused", probes=["messages"])
        self.assertEqual(verdicts(report)["messages.headers"], "works")
        self.assertEqual(verdicts(report, None)["messages.headers"], "limited")

    def test_a_wrong_count_of_tokens_is_harm(self):
        report = checked("messages-count-omits-system-and-tools", probes=["messages"])
        self.assertEqual(verdicts(report)["messages-count-tokens"], "breaks")


class FamilyTests(unittest.TestCase):
    BOTH = ("core", "messages")

    def test_each_family_has_only_its_own_capabilities(self):
        # The second run skips probes, and a skipped probe has sent nothing to tell its API by.
        for faults in ((), ("only-messages",), ("messages-route-absent",)):
            for client, own in client_verdicts(checked(*faults, probes=self.BOTH)).items():
                in_messages = {name.startswith("messages") for name in own.capabilities}
                self.assertEqual(in_messages, {client == SDK}, (faults, client))

    def test_a_failure_in_the_other_api_does_not_stop_a_client(self):
        for fault, stopped, spared in (
            ("streamed-text-lost", "openai-python", SDK),
            ("messages-block-start-missing", SDK, "openai-python"),
            ("messages-route-absent", SDK, "openai-python"),
        ):
            report = checked(fault, probes=self.BOTH)
            self.assertEqual(gate(report, for_clients=[stopped]), 1, fault)
            self.assertEqual(gate(report, for_clients=[spared]), 0, fault)

    def test_a_run_without_its_api_is_no_pass(self):
        self.assertEqual(gate(checked(probes=["core"]), for_clients=[SDK]), 1)
        self.assertEqual(gate(checked(), for_clients=["openai-python"]), 1)

    def test_a_finding_does_not_name_the_other_family(self):
        report = checked("role-never-sent", "messages-stop-missing", probes=self.BOTH)
        lines = {one.finding.code: " ".join(client_lines(one)) for one in fold(report.results)}
        self.assertIn("openai-node", lines["role_missing"])
        self.assertNotIn(SDK, lines["role_missing"])
        self.assertIn(SDK, lines["messages_stop_missing"])
        for client in OPENAI_SDKS:
            self.assertNotIn(client, lines["messages_stop_missing"])
