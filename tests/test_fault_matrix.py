"""Each fault raises exactly its codes, each rule has a fault, and the healthy mock raises none."""

import unittest
from concurrent.futures import ThreadPoolExecutor

from llm_handshake import run_checks
from llm_handshake.catalogue.registry import all_probes, all_rules
from llm_handshake.mock import MockServer, faults
from tests.support import config_for

# Rules that no reply of a plain HTTP server can raise, and why. Other tests cover them.
OUT_OF_REACH = {
    "dns_failed": "there is no host to answer",
    "connection_failed": "nothing is listening",
    "tls_untrusted": "needs a certificate",
    "tls_hostname": "needs a certificate",
    "tls_failed": "needs an https URL",
    "cost_limit_reached": "comes from the user's prices",
    "request_invalid": "is a fault of the user's own request",
    "upstream_stopped": "needs a second server",
}
# What else a fault truly causes, when the probes of Messages run beside its own.
ALSO_IN_MESSAGES = {
    "system-message-dropped": {"messages_system_dropped", "messages_system_turn_dropped"},
    "earlier-system-messages-dropped": {"messages_system_dropped"},
    "system-role-rejected": {"messages_system_turn_rejected"},
    "second-system-message-rejected": {"request_rejected"},
    "late-system-message-dropped": {"messages_system_turn_dropped"},
    "messages-tool-id-bad-characters": {"tool_history_rejected"},
    "messages-stream-tool-id-bad-characters": {"messages_thinking_replay_rejected"},
}
# The rich probes meet some faults again. They find a part of their request, and not a feature.
ALSO_IN_RICH_PROBES = {
    "earlier-system-messages-dropped": {"request_part_dropped"},
    "assistant-turns-dropped": {"request_part_dropped"},
    "tool-results-dropped": {"request_part_dropped"},
    "developer-role-rejected": {"part_rejected"},
    "stop-rejected": {"part_rejected"},
    "strict-tool-rejected": {"part_rejected"},
    "responses-without-tools": {"part_rejected"},
    "assistant-history-item-rejected": {"part_rejected"},
    "responses-format-rejected": {"part_rejected"},
    "second-system-message-rejected": {"limit_exceeded"},
    "content-parts-crash": {"part_causes_server_error"},
}
# Each probe that knows what a stream should say has its own code for damaged text.
ALSO_IN_STREAMS = {"delta-whitespace-stripped": {"stream_text_differs", "streamed_text_damaged"}}
# A fault with one of these codes may keep the client waiting until its deadline.
WAITS = {"timeout", "connection_left_open", "down_after_hang_up"}


def found_in(mock, probes, **settings):
    report = run_checks(config_for(mock.base_url, probes, **settings))
    return [(result, finding) for result in report.results for finding in result.findings]


def is_inconclusive(finding):
    return finding.cause == "model" or finding.code.endswith(("_unproven", "route_unknown"))


def found_with(fault, probes):
    with MockServer([fault]) as mock:
        return [
            finding
            for _, finding in found_in(mock, probes, timeout=2 if fault.codes & WAITS else 20)
        ]


class MatrixCase(unittest.TestCase):
    def assert_exact_codes(self, more_probes=()):
        """A fault may leave `more_probes` inconclusive, unless it is an allowed oddity."""
        # Side by side, and the slow ones first, so that their waiting overlaps other work.
        listed = sorted(faults.catalogue().values(), key=lambda fault: not fault.codes & WAITS)
        if more_probes:
            # Beside a real request to a route, the route map does not send its own.
            route_probes = {probe.name for probe in all_probes() if probe.instead}
            listed = [fault for fault in listed if not route_probes.issuperset(fault.probes)]
        with ThreadPoolExecutor(3) as pool:
            runs = [
                pool.submit(found_with, fault, (*fault.probes, *more_probes)) for fault in listed
            ]
        for fault, run in zip(listed, runs, strict=True):
            with self.subTest(fault.name):
                lenient = bool(more_probes and fault.codes)
                codes = {
                    f.code
                    for f in run.result()
                    if f.code in fault.codes or not (lenient and is_inconclusive(f))
                }
                expected = set(fault.codes)
                if "all" in more_probes:
                    for table in (ALSO_IN_MESSAGES, ALSO_IN_RICH_PROBES, ALSO_IN_STREAMS):
                        expected |= table.get(fault.name, set())
                self.assertEqual(sorted(codes), sorted(expected))


class MatrixTests(MatrixCase):
    def test_the_healthy_mock_raises_nothing(self):
        for thinking in (0, 3):
            with MockServer(thinking=thinking) as mock:
                found = found_in(mock, ("all", "long-prompt"))
            self.assertEqual(
                [(result.probe, finding.code) for result, finding in found],
                [],
                f"thinking={thinking}",
            )

    def test_each_fault_raises_exactly_its_codes(self):
        self.assert_exact_codes()

    def test_each_rule_has_a_fault(self):
        declared = set(all_rules())
        raised = {code for fault in faults.catalogue().values() for code in fault.codes}
        self.assertEqual(declared - raised, set(OUT_OF_REACH))
