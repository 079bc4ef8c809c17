"""The comment above a curl command says why the command has placeholders."""

import json
import unittest

from llm_handshake import Config, inspect_capture, read_requests, run_checks
from llm_handshake.mock import MockServer
from llm_handshake.reporting import render

BODY = {"model": "mock-chat", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 50}


class OwnTextTest(unittest.TestCase):
    def assert_says_own_text_is_left_out(self, report):
        page = render(report, "markdown", verbose=True)
        self.assertIn("Your own text is left out", page)
        self.assertNotIn("earlier reply", page)

    def test_a_request_of_the_user(self):
        with MockServer(["usage-absent"]) as mock:
            requests = read_requests(BODY)
            config = Config(base_url=mock.base_url, requests=requests, allow_inference=True)
            self.assert_says_own_text_is_left_out(run_checks(config))

    def test_a_saved_request(self):
        reply = json.dumps({"object": "chat.completion", "choices": []})
        self.assert_says_own_text_is_left_out(inspect_capture(reply, BODY))
