"""A client's exception follows the status that was seen, not the one that the mock sends."""

import json
import unittest

from llm_handshake import Config, run_checks
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import CHAT, Fault
from llm_handshake.mock.messages import refusal
from llm_handshake.verdicts.clients.refusals import exception_for


def errors_when_tools_get(status):
    def refuse(body, request):
        if "tools" in body:
            raise refusal("This model does not support tools.", status, param="tools")

    with MockServer([Fault("refuse", "", "", "request", CHAT, frozenset(), (), refuse)]) as mock:
        config = Config(
            base_url=mock.base_url, model="mock-chat", probes=("tools",), allow_inference=True
        )
        (result,) = [result for result in run_checks(config).results if result.probe == "tools"]
    return result.findings[0].client_errors


class RefusalTests(unittest.TestCase):
    def test_the_class_and_the_number_follow_the_status(self):
        for status, name in (
            (400, "BadRequestError"),
            (404, "NotFoundError"),
            (422, "UnprocessableEntityError"),
        ):
            with self.subTest(status):
                errors = errors_when_tools_get(status)
                self.assertEqual(errors["openai-node"], f"{name}: {status} <the server's message>")
                self.assertTrue(errors["openai-python"].startswith(f"{name}: Error code: {status}"))
                for other in {"400", "404", "422"} - {str(status)}:
                    self.assertNotIn(other, json.dumps(errors))

    def test_each_sdk_has_its_own_classes(self):
        for client, call, status, name in (
            ("openai-python", "chat", 418, "APIStatusError"),
            ("openai-node", "chat stream", 529, "InternalServerError"),
            ("vercel-ai", "chat", 404, "AI_APICallError"),
            ("langchain", "chat", 400, "OpenAIInvalidRequestError"),
            ("langchain", "embeddings", 400, "BadRequestError"),
            ("litellm", "chat", 422, "BadRequestError"),
            ("litellm", "chat", 503, "ServiceUnavailableError"),
        ):
            self.assertEqual(exception_for(client, call, status).partition(":")[0], name)

    def test_what_was_not_measured_has_no_exception(self):
        self.assertEqual(exception_for("vercel-ai", "responses", 400), "")
        self.assertEqual(exception_for("openai-node", "chat", 699), "")
