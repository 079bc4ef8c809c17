"""A key that one JSON object has twice."""

import json
import random
import unittest

from llm_handshake.engine.judge import judge
from llm_handshake.wire.duplicates import duplicate_keys
from tests.support import reply


def found(body):
    return list(duplicate_keys(reply(body)))


def random_json(chance, depth=0):
    """A JSON text, and whether one of its objects repeats a key."""
    if depth == 3 or (depth and chance.random() < 0.3):
        return json.dumps(chance.choice([1, 0.5, None, '{"a":1,"a":2}'])), False
    children = [random_json(chance, depth + 1) for _ in range(chance.randrange(4))]
    repeats = any(repeats for _, repeats in children)
    if chance.random() < 0.3:
        return "[" + ",".join(text for text, _ in children) + "]", repeats
    keys = [chance.choice("abcdefgh") for _ in children]
    members = ",".join(f'"{key}":{text}' for key, (text, _) in zip(keys, children, strict=True))
    return "{" + members + "}", repeats or len(set(keys)) < len(keys)


class DuplicateKeyTests(unittest.TestCase):
    def test_a_nested_key_warns_and_is_named(self):
        body = b'{"choices": [{"message": {"content": "a", "content": null}}]}'
        [finding] = [f for f in judge(reply(body)) if f.code == "json_duplicate_key"]
        self.assertEqual((finding.severity, finding.seen), ("warn", '"content" more than once'))

    def test_another_spelling_is_the_same_key(self):
        self.assertEqual(found(rb'{"id": 1, "\u0069d": 2}'), [(None, "id")])

    def test_a_late_chunk_of_a_long_stream(self):
        events = [f'{{"id": "{number}", "choices": []}}' for number in range(1000)]
        self.assertEqual(found(events), [])
        events[700] = '{"id": "a", "choices": [], "choices": []}'
        self.assertEqual(found(events), [(700, "choices")])

    def test_random_documents(self):
        chance = random.Random(1)
        for _ in range(300):
            text, repeats = random_json(chance)
            self.assertEqual(bool(found(text.encode())), repeats, text)
