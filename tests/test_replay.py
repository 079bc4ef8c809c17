"""A few printed commands, run in a shell and piped into inspect. tests/shell does every fault."""

import unittest
from concurrent.futures import ThreadPoolExecutor

from llm_handshake import Config, inspect_capture, run_checks
from llm_handshake.mock import MockServer, faults
from tests.shell.replay import HAS_TOOLS, replay

HANDFUL = ("arguments-incomplete-json", "last-event-unterminated", "stream-cut")


class ReplayTests(unittest.TestCase):
    @unittest.skipUnless(HAS_TOOLS, "needs curl and a POSIX shell")
    def test_the_command_reproduces_the_finding(self):
        chosen = [faults.lookup(name) for name in HANDFUL]
        with ThreadPoolExecutor() as pool:
            for fault, seen in zip(chosen, pool.map(replay, chosen), strict=True):
                self.assertEqual(seen, {code: {code} for code in fault.codes})

    def test_a_probes_request_is_recognised_and_its_expectation_judged(self):
        with MockServer(["gateway-unescapes-twice"]) as mock:
            config = Config(
                base_url=mock.base_url,
                model="mock-chat",
                probes="unicode",
                allow_inference=True,
                evidence=True,
            )
            live = run_checks(config).results[0]
        evidence = live.requests[0].evidence
        for result in (live, inspect_capture(evidence.body, evidence.request_body).results[0]):
            self.assertEqual(
                [finding.code for finding in result.findings], ["text_unescaped_twice"]
            )
