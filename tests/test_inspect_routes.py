"""inspect: which captures belong to OpenAI's APIs, and which to Anthropic's Messages."""

import json
from unittest import TestCase

from llm_handshake import InputError, inspect_capture
from tests.test_inspect import ASKED, STREAM, VERDICT, codes, entry, har

MESSAGE = {
    "type": "message",
    "id": "msg_1",
    "role": "assistant",
    "model": "m",
    # A tool's input may look like a reply of any API.
    "content": [{"type": "tool_use", "id": "t1", "name": "f", "input": {"embedding": [1]}}],
    "stop_reason": "tool_use",
}
WHOLE = json.dumps(MESSAGE).encode()
START = json.dumps({"type": "message_start", "message": {**MESSAGE, "content": []}})
EVENTS = f"event: message_start\ndata: {START}\n\n".encode()
ERROR = b'{"type": "error", "error": {"type": "authentication_error", "message": "Bad key."}}'
PLAIN = {**ASKED, "stream": False}
JSON = "application/json"


class MessagesTests(TestCase):
    def test_a_reply_is_not_taken_for_a_broken_chat_reply(self):
        for capture in (WHOLE, EVENTS, b'{"input_tokens": 9}'):
            for request in (None, ASKED, {"path": "/v1/messages", "body": ASKED}):
                (result,) = inspect_capture(capture, request).results
                self.assertEqual(result.area, "messages")

    def test_entries_of_a_har_file_are_judged(self):
        url = "https://h/v1/messages?beta=true"
        report = inspect_capture(
            har(
                entry("https://h/v1/chat/completions", STREAM),
                entry(url, WHOLE, media=JSON),
                entry(url, EVENTS),
                entry(url, ERROR, status=401, media=JSON),
            )
        )
        self.assertEqual([result.area for result in report.results[1:]], ["messages"] * 3)
        self.assertEqual([finding.code for finding in report.results[3].findings], ["key_rejected"])

    def test_it_is_a_fault_on_the_chat_route(self):
        request = {"path": "/v1/chat/completions", "body": PLAIN}
        self.assertIn("choices_missing", codes(WHOLE, request))

    def test_an_application_may_pass_chat_on_under_that_route(self):
        self.assertEqual(codes(STREAM, {"path": "/api/messages", "body": ASKED}), VERDICT)


class UnversionedRouteTests(TestCase):
    def refused_list(self, body):
        return har(entry("https://h/models", body, "GET", status=401, media=JSON))

    def test_an_api_error_for_the_model_list_is_judged(self):
        self.assertEqual(codes(self.refused_list(ERROR)), ["key_rejected"])

    def test_a_sites_own_error_is_passed_over(self):
        with self.assertRaisesRegex(InputError, "has no call to"):
            inspect_capture(self.refused_list(b'{"error": "Sign in first."}'))
