"""Whatever a weak model writes, a correct server is not blamed for it."""

import json
import random
import unittest

from tests.chat_bodies import RECORD, TALLY_FORMAT, named
from tests.support import judged

ASK = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 64}
AUTO = {**ASK, "tools": [RECORD]}
FORCED = {**AUTO, "tool_choice": named(RECORD)}
SCHEMA = {**ASK, "response_format": TALLY_FORMAT}


def completion(content, finish="stop", tokens=None, **message):
    tokens = 64 if finish == "length" else tokens or len((content or "").split()) + 1
    message["content"] = content
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [
            {"index": 0, "finish_reason": finish, "message": {"role": "assistant", **message}}
        ],
        "usage": {"prompt_tokens": 9, "completion_tokens": tokens, "total_tokens": 9 + tokens},
    }


def calling(name, arguments, finish="tool_calls"):
    call = {"id": "a", "type": "function", "function": {"name": name, "arguments": arguments}}
    return completion(None, finish, 20, tool_calls=[call])


def stream(pieces):
    return deltas([{"content": piece} for piece in pieces])


def deltas(given, finish="stop"):
    choices = [{"delta": delta} for delta in [{"role": "assistant"}, *given]]
    choices.append({"delta": {}, "finish_reason": finish})
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return [*({**head, "choices": [{"index": 0, **choice}]} for choice in choices), "[DONE]"]


class WeakModelTest(unittest.TestCase):
    def test_the_models_doing_is_inconclusive(self):
        cases = [
            ("empty_reply", completion(""), ASK),
            ("empty_reply", completion("\n\n\n", tokens=30), ASK),
            (
                "empty_reply",
                completion("", tokens=30, reasoning_content="Hm"),
                {**ASK, "stop": ["x"]},
            ),
            ("empty_reply", completion("", tokens=30), AUTO),
            ("replacement_unproven", completion("caf\ufffd au lait"), ASK),
            ("model_declined", completion(None, refusal="No."), SCHEMA),
            ("model_declined", completion("Part", "content_filter"), FORCED),
            ("reasoning_budget", completion(None, "length", reasoning="Hm"), FORCED),
            ("reply_truncated", completion('{"tally": 1111', "length"), SCHEMA),
            ("reply_truncated", completion("Let me think about", "length"), FORCED),
            ("reply_truncated", calling("recordNumber", '{"value": 77', "length"), FORCED),
            ("tool_arguments_mismatch", calling("recordNumber", '{"value": "7"}'), FORCED),
            ("tool_unknown", calling("made_up", "{}"), AUTO),
        ]
        for code, body, request in cases:
            with self.subTest(code, message=body["choices"][0]["message"]):
                self.assertEqual(judged(body, request), {(code, "model")})

    def test_odd_answers_raise_nothing(self):
        cases = [
            (completion("la " * 63, "length"), ASK),
            (completion("Hello there! \U0001f44b\U0001f3fd", tokens=64), ASK),
            (completion("It ends on the very last token.", tokens=64), ASK),
            (completion("It is seven", tokens=4), {**ASK, "max_tokens": 4}),
            (completion('<tool_call>{"name": "recordNumber", oops</tool_call>'), AUTO),
            (completion('<tool_call>{"name": "other", "arguments": {}}</tool_call>'), AUTO),
            (completion('{"name": "recordNumber", "arguments": {"value": 7}}'), AUTO),
            (completion("Use <s>this</s> for strikethrough."), ASK),
            (completion(' \n{"tally": 8.0}\n'), SCHEMA),
            (calling("recordNumber", '{"value": 7}', "stop"), FORCED),
        ]
        for body, request in cases:
            with self.subTest(json.dumps(body["choices"])):
                self.assertEqual(judged(body, request), set())

    def test_a_looping_model_is_not_a_server_that_repeats_deltas(self):
        chance = random.Random(1)
        for _ in range(200):
            loop = [
                chance.choice([" the", ",", " 1", "\n", " a"]) for _ in range(chance.randint(1, 5))
            ]
            pieces = ["Hi", *loop * chance.randint(1, 10)]
            self.assertEqual(judged(stream(pieces), {**ASK, "stream": True}), set(), pieces)
