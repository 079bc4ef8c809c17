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
# And what else it truly causes in the other probes of `all`.
ALSO_IN_ALL = {
    "tools-silently-dropped": {"request_part_dropped"},  # Responses has no plain probe for it
    "single-chunk-call-ends-with-stop": {"truncation_unreported"},
    "tool-id-format-enforced": {"tool_history_rejected", "limit_exceeded"},
    "responses-tools-rejected": {"responses_tools_rejected", "part_rejected"},
    "stream-required": {"request_rejected"},  # media probes ask other models, without a stream
    "only-messages": {"media_absent"},
    "refusal-names-nothing": {"part_rejected"},  # a rich probe finds the member
    "strict-tool-rejected": {"part_rejected"},  # a null `strict` is refused too
}
# A fault with one of these codes may keep the client waiting until its deadline.
WAITS = {"timeout", "connection_left_open", "down_after_hang_up"}


def found_in(mock, probes, **settings):
    report = run_checks(config_for(mock.base_url, probes, **settings))
    return [(result, finding) for result in report.results for finding in result.findings]


def is_inconclusive(finding):
    return finding.cause == "model" or finding.code.endswith(("_unproven", "route_unknown"))


def also_in_all(fault):
    return ALSO_IN_MESSAGES.get(fault.name, set()) | ALSO_IN_ALL.get(fault.name, set())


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
                    expected |= also_in_all(fault)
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

    def test_a_lost_route_is_seen_while_other_routes_answer(self):
        found = found_with(faults.lookup("lost-after-prompt-array"), ("all",))
        self.assertEqual({finding.code for finding in found}, {"stopped_answering"})

    def test_each_rule_has_a_fault(self):
        declared = set(all_rules())
        raised = {code for fault in faults.catalogue().values() for code in fault.codes}
        self.assertEqual(declared - raised, set(OUT_OF_REACH))
