"""The mock's chat endpoint, and the model behind it."""

import json
import random
import unittest

from llm_handshake.mock import MockServer
from llm_handshake.mock.generation import tokenize
from llm_handshake.mock.messages import EarlyReply
from llm_handshake.mock.schemas import sample

from .test_mock import CHAT, MockCase, chat, send

PARAMETERS = {"type": "object", "properties": {"n": {"type": "integer"}}}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": PARAMETERS}}
    for name in ("add", "add_more")
]
CALL = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": "{}"}}
USER = {"role": "user", "content": "Call add"}
CALLED = {"role": "assistant", "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "3"}


class ChatTests(MockCase):
    def choice(self, *prompt, **fields):
        return send(self.mock, CHAT, chat(*prompt, **fields)).json["choices"][0]

    def text(self, *prompt, **fields):
        choice = self.choice(*prompt, **fields)
        return choice["message"]["content"], choice["finish_reason"]

    def calls(self, *prompt, **fields):
        calls = self.choice(*prompt, tools=TOOLS, **fields)["message"].get("tool_calls", [])
        return [call["function"]["name"] + call["function"]["arguments"] for call in calls]

    def test_instructions(self):
        self.assertEqual(
            self.text('Repeat this exactly: a: "é"\n\ud800'), ('a: "é"\n\ud800', "stop")
        )
        self.assertEqual(self.text("Count from 1 to 3."), ("1, 2, 3", "stop"))
        self.assertGreater(len(self.text("Tell a story")[0].split()), 140)

    def test_limits_and_stops(self):
        for field in ("max_tokens", "max_completion_tokens"):
            self.assertEqual(self.text("Count from 1 to 3", **{field: 3}), ("1, 2", "length"))
            self.assertEqual(self.text("Count from 1 to 3", **{field: 5}), ("1, 2, 3", "stop"))
        self.assertEqual(self.text("Count from 1 to 9", stop=["7", "3, 4", ""]), ("1, 2, ", "stop"))
        self.assertEqual(self.calls("add", max_tokens=3), ['add{"'])
        self.assertEqual(self.choice("add", tools=TOOLS, max_tokens=3)["finish_reason"], "length")

    def test_tool_choice(self):
        both = 'Call add_more with {"n": "add"}, then add. Use add_more with {"n": 2} as well'
        named = {"type": "function", "function": {"name": "add"}}
        self.assertEqual(self.calls(both), ['add_more{"n":"add"}', 'add{"n":7}', 'add_more{"n":2}'])
        self.assertEqual(self.calls(both, parallel_tool_calls=False), ['add_more{"n":"add"}'])
        self.assertEqual(self.calls(both, tool_choice=named), ['add{"n":7}'])
        self.assertEqual(self.calls(both, tool_choice="none"), [])
        self.assertEqual(self.calls("Hi"), [])
        self.assertEqual(self.calls("add {oops", tool_choice="required"), ['add{"n":7}'])
        self.assertEqual(self.calls("Hi", tool_choice="required"), ['add{"n":7}'])
        self.assertEqual(self.calls(messages=[USER, CALLED, RESULT]), [])

    def test_a_stream_adds_up_to_the_plain_reply(self):
        body = chat("Count from 1 to 3", n=2, logprobs=True, top_logprobs=2)
        plain = send(self.mock, CHAT, body).json
        *chunks, last = send(
            self.mock, CHAT, {**body, "stream": True, "stream_options": {"include_usage": True}}
        ).events
        self.assertEqual((last["choices"], last["usage"]), ([], plain["usage"]))
        for whole in plain["choices"]:
            parts = [
                chunk["choices"][0]
                for chunk in chunks
                if chunk["choices"][0]["index"] == whole["index"]
            ]
            self.assertEqual("".join(part["delta"].get("content", "") for part in parts), "1, 2, 3")
            self.assertEqual(
                [part["logprobs"]["content"][0] for part in parts[1:-1]],
                whole["logprobs"]["content"],
            )

    def test_everything_sent_is_counted(self):
        image = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}
        conversation = [USER, CALLED, RESULT, image]
        bodies = [chat(messages=conversation[:length]) for length in (1, 3, 4)]
        bodies.append({**bodies[-1], "tools": TOOLS})
        counts = [send(self.mock, CHAT, body).json["usage"]["prompt_tokens"] for body in bodies]
        self.assertEqual(counts, sorted(set(counts)))

    def test_json(self):
        self.assertIsInstance(
            json.loads(self.text("Use JSON", response_format={"type": "json_object"})[0]), dict
        )
        wanted = {
            "type": "json_schema",
            "json_schema": {"name": "x", "schema": {"properties": {"a": {"const": "é"}}}},
        }
        self.assertEqual(self.text(response_format=wanted)[0], '{"a":"é"}')

    def test_thinking_counts_against_the_limit(self):
        self.mock = self.start(MockServer(thinking=5))
        self.assertEqual(self.text("Count from 1 to 3", max_tokens=6), ("1", "length"))
        self.assertEqual(self.text(max_tokens=4), ("", "length"))
        self.assertEqual(self.calls("add", max_tokens=5), [])
        deltas = [
            event["choices"][0]["delta"]
            for event in send(self.mock, CHAT, chat(stream=True)).events
        ]
        self.assertEqual(sum("reasoning_content" in delta for delta in deltas), 5)

    def test_refusals(self):
        self.assert_refused(CHAT, chat(model="other"), "model", 404)
        self.assert_refused(CHAT, chat("word " * 40_000), "messages")
        for param, fields in (
            ("model", {"model": "mock-embedding"}),
            ("messages", {"messages": [], "stream": True}),
            ("messages", {"messages": ["Hi"]}),
            ("messages", {"messages": [USER, RESULT]}),
            ("messages", {"messages": [USER, CALLED, USER]}),
            ("messages", {"response_format": {"type": "json_object"}}),
            ("role", {"messages": [{"role": "king", "content": "Hi"}]}),
            ("content", {"messages": [{"role": "user"}]}),
            ("temperature", {"temperature": 3}),
            ("max_tokens", {"max_tokens": True}),
            ("stop", {"stop": list("abcde")}),
            ("top_logprobs", {"top_logprobs": 2}),
            ("stream_options", {"stream_options": {}}),
            ("tool_choice", {"tool_choice": "required"}),
            ("tools", {"tools": [{"type": "function", "function": {"name": "a b"}}]}),
        ):
            self.assert_refused(CHAT, chat(**fields), param)


class ModelTests(unittest.TestCase):
    def test_tokens_join_up_to_the_text(self):
        generator = random.Random(1)
        for _ in range(200):
            text = "".join(generator.choices('ab1 \n\t,"é漢😀\u2028', k=30))
            self.assertEqual("".join(tokenize(text)), text)

    def test_samples(self):
        for schema, value in (
            ({"enum": ["b", "a"]}, "b"),
            ({"type": ["null", "boolean"]}, True),
            ({"type": "integer", "exclusiveMinimum": 7}, 8),
            ({"type": "integer", "exclusiveMaximum": 3}, 2),
            ({"type": "number", "maximum": 1}, 1),
            ({"type": "string", "maxLength": 2}, "sa"),
            ({"type": "array", "minItems": 2}, [None, None]),
            (
                {
                    "items": {"$ref": "#/$defs/a"},
                    "$defs": {"a": {"anyOf": [{"const": 1}, {"type": "null"}]}},
                },
                [1],
            ),
        ):
            self.assertEqual(sample(schema), value, schema)

    def test_a_recursive_schema_ends(self):
        node = sample(
            {
                "properties": {"next": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}},
                "required": ["next"],
            }
        )
        while node is not None:
            self.assertEqual(list(node), ["next"])
            node = node["next"]

    def test_a_schema_that_cannot_be_sampled_is_refused(self):
        for schema in (
            {"$ref": "#"},
            {"type": "thing"},
            {"enum": []},
            {"type": "array", "minItems": 10**9},
        ):
            self.assertRaises(EarlyReply, sample, schema)
