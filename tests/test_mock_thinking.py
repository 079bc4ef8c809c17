"""The thinking mock takes each usual way to switch thinking off."""

import json
import unittest

from llm_handshake.mock import MockServer
from llm_handshake.mock.messages import Request

SWITCHES = (
    {"reasoning_effort": "none"},
    {"reasoning": {"effort": "none"}},
    {"thinking": {"type": "disabled"}},
    {"enable_thinking": False},
    {"chat_template_kwargs": {"enable_thinking": False}},
)


def thinks(members):
    body = {"model": "mock-chat", "messages": [{"role": "user", "content": "Hi"}], **members}
    request = Request("POST", "/v1/chat/completions", {}, json.dumps(body).encode())
    wire, _ = MockServer(thinking=5).answer(request)
    return "reasoning_content" in repr(wire.pieces)


class SwitchTest(unittest.TestCase):
    def test_each_switch_turns_thinking_off(self):
        self.assertEqual([switch for switch in SWITCHES if thinks(switch)], [])

    def test_other_values_leave_it_on(self):
        for members in ({}, {"reasoning_effort": "low"}, {"thinking": "disabled"}):
            self.assertTrue(thinks(members), members)
