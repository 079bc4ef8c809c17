"""The gate, the client verdicts and the folded entries agree on what a finding harms."""

import itertools
import unittest

from llm_handshake.report.model import Finding, Report, Result, status_of
from llm_handshake.verdicts.client_verdicts import client_verdicts
from llm_handshake.verdicts.folding import fold
from llm_handshake.verdicts.gating import gate
from llm_handshake.verdicts.harm import verdict_for

CLIENT = "openai-node"
SEVERITIES = ("fail", "warn", "note")


def finding_with(severity, outcome, any_client=False):
    clients = {CLIENT: outcome} if outcome else {}
    return Finding("code", severity, "server", "Wrong.", clients=clients, any_client=any_client)


class HarmTest(unittest.TestCase):
    def test_a_measurement_decides_whatever_the_severity(self):
        for severity in SEVERITIES:
            for outcome, verdict in (("raises", "breaks"), ("wrong", "breaks"), ("ok", "works")):
                self.assertEqual(verdict_for(finding_with(severity, outcome), CLIENT), verdict)

    def test_without_a_measurement_only_a_note_is_harmless(self):
        verdicts = [verdict_for(finding_with(severity, None), CLIENT) for severity in SEVERITIES]
        self.assertEqual(verdicts, ["unknown", "unknown", "works"])

    def test_a_fault_for_any_client_overrides_a_measurement(self):
        self.assertEqual(verdict_for(finding_with("note", "ok", True), CLIENT), "breaks")

    def test_the_gate_the_verdict_and_the_entry_agree(self):
        for case in itertools.product(SEVERITIES, ("raises", "wrong", "ok", None), (False, True)):
            finding = finding_with(*case)
            verdict = verdict_for(finding, CLIENT)
            report = Report((Result("chat", status_of([finding]), "chat", (finding,)),))
            unmeasured_failure = (finding.severity, verdict) == ("fail", "unknown")
            with self.subTest(case):
                self.assertEqual(client_verdicts(report)[CLIENT].verdict, verdict)
                self.assertEqual(fold(report.results)[0].harms(), verdict == "breaks")
                self.assertEqual(
                    gate(report, for_clients=[CLIENT]) == 1,
                    verdict == "breaks" or unmeasured_failure,
                )
