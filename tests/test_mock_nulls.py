"""A null member counts as absent, for a fault as for the healthy mock."""

import json
import unittest

from llm_handshake.mock import MockServer
from llm_handshake.mock.messages import Request

RESPONSE = {"model": "mock-chat", "input": "Hi", "reasoning": None}
MESSAGE = {
    "model": "mock-chat",
    "max_tokens": 32,
    "messages": [{"role": "user", "content": "Hi"}],
    "thinking": None,
}


class NullMemberTests(unittest.TestCase):
    def test_a_fault_about_thinking_lets_a_null_setting_through(self):
        cases = (
            ("responses-replayed-reasoning-dropped", "/v1/responses", RESPONSE),
            ("messages-adaptive-thinking-rejected", "/v1/messages", MESSAGE),
            ("messages-disabled-thinking-rejected", "/v1/messages", MESSAGE),
            ("messages-thinks-though-disabled", "/v1/messages", MESSAGE),
        )
        headers = {"anthropic-version": "2023-06-01"}
        for fault, path, body in cases:
            with self.subTest(fault):
                request = Request("POST", path, headers, json.dumps(body).encode())
                wire, _ = MockServer([fault]).answer(request)
                self.assertEqual(wire.status, 200)
