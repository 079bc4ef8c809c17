"""The exit code when no form of the user's own request is accepted."""

import json

from llm_handshake.mock import MockServer

from .terminal import TerminalCase

CHAT = {"model": "mock-chat", "messages": [{"role": "user", "content": "Hello"}]}
RESPONSE = {"model": "mock-chat", "instructions": "Be brief.", "input": "Hello"}


class NeverAccepted(TerminalCase):
    def check(self, body, fault, *options):
        request = self.write("request.json", json.dumps(body))
        with MockServer(faults=[fault]) as mock:
            endpoint = ("--base-url", mock.base_url, "--no-auth", "--allow-inference")
            return self.main("check", *endpoint, "--request", request, *options)

    def test_a_prompt_that_never_fits_fails(self):
        self.assertEqual(self.check(CHAT, "tiny-context"), 1)
        self.assertIn("FAIL  prompt_too_long", self.out)

    def test_it_can_be_ignored(self):
        self.assertEqual(self.check(CHAT, "tiny-context", "--ignore", "prompt_too_long"), 0)

    def test_a_refusal_fails_when_a_cap_leaves_no_room_to_search(self):
        self.assertEqual(
            self.check(CHAT | {"stop": ["x"]}, "stop-rejected", "--max-requests", 1), 1
        )

    def test_an_absent_api_fails(self):
        self.assertEqual(self.check(RESPONSE, "responses-route-absent"), 1)
        self.assertIn("breaks   request: The server does not offer the Responses API", self.out)
