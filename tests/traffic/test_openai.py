"""OpenAI defines the protocol, so a finding against its replies is almost always our mistake."""

import unittest

from .recordings import needs_traffic, results, server_findings

# The stream adds an item for each MCP server's tool list, and does not finish all of them.
REAL_FAULTS = [
    (
        "pai-test_openai_responses_test_openai_responses_model_mcp_list_tools_stream"
        "_backfills_missing_results.har#1",
        "response_item_unclosed",
    )
]


@needs_traffic
class OpenAI(unittest.TestCase):
    maxDiff = None

    def test_the_server_is_blamed_only_for_its_real_faults(self):
        found = [(name, finding.code) for name, finding in server_findings("openai")]
        self.assertEqual(found, REAL_FAULTS)

    def test_every_exchange_is_judged(self):
        skipped = [result.probe for result in results("openai") if result.status == "skip"]
        self.assertEqual(skipped, [])
        self.assertGreater(len(results("openai")), 900)
