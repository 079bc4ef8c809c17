"""The healthy mock's replies and stream events are what OpenAI's document describes."""

from llm_handshake.mock import MockServer

from ..test_mock import CHAT, MockCase, chat, send
from ..test_mock_chat import TOOLS
from ..test_mock_routes import FUNCTION, OMNI, UPLOAD, response, send_form
from .openapi import component, needs_document, operation, problems

CHATS = (
    chat(),
    chat(n=2, logprobs=True, top_logprobs=2),
    chat("add, add_more", tools=TOOLS),
    chat(max_tokens=1),
    OMNI,
)
RESPONSES = (
    response(),
    response("add", tools=[FUNCTION], tool_choice={"type": "function", "name": "add"}),
    response("A story", max_output_tokens=16),
    response(text={"format": {"type": "json_schema", "name": "x", "schema": {"type": "object"}}}),
)


@needs_document
class ReplyTests(MockCase):
    def setUp(self):
        self.mock = self.start(MockServer(thinking=2))

    def check(self, route, body=None, post=send):
        answer = post(self.mock, route, body)
        content = operation("GET" if body is None else "POST", route)["responses"]["200"]["content"]
        self.assertEqual(answer.status, 200, route)
        self.assertEqual(problems(answer.json, content["application/json"]["schema"]), [], route)
        return answer.json

    def check_stream(self, route, body, name):
        events = send(self.mock, route, {**body, "stream": True}).events
        self.assertTrue(events)
        for event in events:
            self.assertEqual(problems(event, component(name)), [], event)

    def test_the_validator_notices_a_fault(self):
        self.assertTrue(
            problems(
                {**send(self.mock, CHAT, chat()).json, "id": None},
                component("CreateChatCompletionResponse"),
            )
        )

    def test_chat(self):
        for body in CHATS:
            self.check(CHAT, body)
            self.check_stream(CHAT, body, "CreateChatCompletionStreamResponse")
        self.check_stream(
            CHAT, chat(stream_options={"include_usage": True}), "CreateChatCompletionStreamResponse"
        )

    def test_responses(self):
        for body in RESPONSES:
            self.check(f"/responses/{self.check('/responses', body)['id']}")
            self.check_stream("/responses", body, "ResponseStreamEvent")
        self.check("/responses/compact", response())

    def test_errors(self):
        for route, body in ((CHAT, b"{"), (CHAT, chat(model="other")), ("/nowhere", None)):
            self.assertEqual(
                problems(send(self.mock, route, body).json, component("ErrorResponse")), []
            )

    def test_other_routes(self):
        for route in ("/models", "/models/mock-chat", "/files", "/batches"):
            self.check(route)
        self.check("/completions", {"model": "mock-chat", "prompt": ["a", "b"], "logprobs": 2})
        self.check("/embeddings", {"model": "mock-embedding", "input": ["a", "b"]})
        self.check("/moderations", {"input": "a"})
        self.check("/images/generations", {"prompt": "a"})
        self.check("/videos", {"prompt": "a"})
        self.check(f"/uploads/{self.check('/uploads', UPLOAD)['id']}/cancel", b"")
        self.check("/images/edits", {"image": b"x", "prompt": "a"}, send_form)
        for kind in ("transcription", "translation"):
            self.check(f"/audio/{kind}s", {"model": f"mock-{kind}", "file": b"x"}, send_form)
