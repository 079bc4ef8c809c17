"""A cause that a plain probe and a rich probe both meet has one code."""

import unittest

from llm_handshake.mock import MockServer
from llm_handshake.verdicts.folding import fold
from tests.support import check


def entries_with(faults, probes):
    with MockServer(faults) as mock:
        return fold(check(mock.base_url, probes).results)


def codes_with(faults, probes):
    return sorted(entry.finding.code for entry in entries_with(faults, probes))


class RepeatTests(unittest.TestCase):
    def test_a_refused_feature_is_one_entry_with_each_place(self):
        [entry] = entries_with(["content-parts-rejected"], "chat,content-parts,role-orders")
        self.assertEqual(entry.finding.code, "content_parts_rejected")
        self.assertEqual(entry.paths, ["messages", "messages[0].content"])

    def test_without_the_plain_probe_the_exact_cause_stands(self):
        codes = codes_with(["content-parts-rejected"], "chat,role-orders")
        self.assertEqual(codes, ["part_rejected"])

    def test_a_refused_member(self):
        probes = "chat,stream,stream-usage,agent-parameters"
        self.assertEqual(codes_with(["stream-options-rejected"], probes), ["request_rejected"])

    def test_a_dropped_feature(self):
        codes = codes_with(["tool-results-dropped"], "chat,tools,tool-result,agent-history")
        self.assertEqual(codes, ["tool_result_dropped"])

    def test_another_cause_in_the_same_request_keeps_its_own_code(self):
        faults = ["tool-schema-type-array-rejected", "unanchored-pattern-rejected"]
        codes = codes_with(faults, "chat,tools,tool-typed,tool-schemas")
        self.assertEqual(codes, ["part_rejected", "tool_type_list_rejected"])

    def test_two_system_messages_are_a_pair_and_not_a_count_of_messages(self):
        [entry] = entries_with(["second-system-message-rejected"], "chat,role-orders")
        self.assertEqual(entry.finding.code, "combination_rejected")
