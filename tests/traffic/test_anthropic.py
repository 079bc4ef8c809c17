"""Anthropic defines Messages, so a finding against its replies is almost always our mistake."""

import unittest

from .recordings import needs_traffic, results, server_findings

_GATEWAY = "rig-anthropic_streaming_gateway_message_delta_metadata.har#1"
# None of these is a failure, and each is true of the recording.
TRUE_FINDINGS = [
    # The recording lacks its last blank line.
    (
        "rig-anthropic_prompt_caching_streaming_prompt_caching_reuses_tool_cache.har#2",
        "event_unterminated",
    ),
    # This one is of a gateway, and not of Anthropic.
    (_GATEWAY, "messages_input_count_late"),
    (_GATEWAY, "messages_done_sent"),
]


@needs_traffic
class Anthropic(unittest.TestCase):
    maxDiff = None

    def test_the_server_is_blamed_only_for_what_the_recordings_show(self):
        found = [(name, finding.code) for name, finding in server_findings("anthropic")]
        self.assertEqual(found, TRUE_FINDINGS)

    def test_every_exchange_is_judged(self):
        judged = [result for result in results("anthropic") if result.status != "skip"]
        self.assertEqual(len(judged), 766)
