"""Strict JSON, schema fitting and stream assembly."""

import json
import random
import unittest

from llm_handshake.report.model import Usage
from llm_handshake.wire.jsontext import MAX_CONTAINERS, MAX_DEPTH, JsonError, loads
from llm_handshake.wire.schema import misfit
from tests.support import reply


def any_value(chance, depth=0):
    kind = chance.randrange(7 if depth < 4 else 5)
    if kind < 5:
        return [
            None,
            chance.random() < 0.5,
            chance.randint(-9, 9**9),
            chance.random(),
            'é"\\\u2028😀'[: chance.randrange(6)],
        ][kind]
    items = [any_value(chance, depth + 1) for _ in range(chance.randrange(4))]
    return items if kind == 5 else {f"k{n}": item for n, item in enumerate(items)}


def cut_anywhere(chance, text):
    points = sorted(chance.sample(range(len(text) + 1), min(len(text), chance.randrange(6))))
    return [text[start:end] for start, end in zip([0, *points], [*points, len(text)], strict=True)]


class JsonTest(unittest.TestCase):
    def test_what_the_json_module_lets_through_is_refused(self):
        cases = {
            "constant": [b"NaN", b'{"a": -Infinity}'],
            "utf8": [b'"\xff"', '"a"'.encode("utf-16")],
            "syntax": [b"\xef\xbb\xbf{}", b"{", b"\x0b{}"],
            "extra": [b"{}{}", b"{} x"],
            "empty": [b"", b" \r\n"],
            "limit": [
                b"9" * 5000,
                b"[" * 50_000,
                b"[" * (MAX_DEPTH + 1) + b"]" * (MAX_DEPTH + 1),
                b"[]" * (MAX_CONTAINERS + 1),
            ],
        }
        for kind, samples in cases.items():
            for sample in samples:
                with self.subTest(sample[:20]), self.assertRaises(JsonError) as caught:
                    loads(sample)
                self.assertEqual(caught.exception.kind, kind)

    def test_the_limits_are_on_structure(self):
        self.assertIsInstance(loads("[" * MAX_DEPTH + "]" * (MAX_DEPTH - 1) + ",[]]"), list)
        self.assertEqual(loads(json.dumps("[" * 1000)), "[" * 1000)

    def test_any_value_survives_a_round_trip(self):
        chance = random.Random(2)
        for _ in range(300):
            value = any_value(chance)
            self.assertEqual(
                loads(f"\n {json.dumps(value, ensure_ascii=chance.random() < 0.5)}\r\n".encode()),
                value,
            )


class SchemaTest(unittest.TestCase):
    def test_each_keyword(self):
        cases = [
            ({"type": "integer"}, [1, 1.0], [True, 1.5, "1"]),
            ({"type": ["string", "null"]}, ["", None], [0]),
            ({"const": "a"}, ["a"], ["b"]),
            ({"minimum": 1, "maximum": 2}, [1, 2, "x"], [0, 2.5]),
            (
                {"items": {"type": "boolean"}, "minItems": 1, "maxItems": 2},
                [[True]],
                [[], [1], [True] * 3],
            ),
            (
                {"properties": {"a": {}}, "required": ["a"], "additionalProperties": False},
                [{"a": 1}],
                [{}, {"a": 1, "b": 1}],
            ),
            (
                {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/n"}], "$defs": {"n": {"enum": [3]}}},
                [None, 3],
                [4],
            ),
        ]
        for schema, fitting, others in cases:
            with self.subTest(schema):
                self.assertEqual(
                    [misfit(value, schema) for value in fitting], [None] * len(fitting)
                )
                self.assertTrue(all(misfit(value, schema) for value in others))

    def test_the_place_is_named_and_a_looping_schema_ends(self):
        self.assertEqual(
            misfit({"a": [1, "x"]}, {"properties": {"a": {"items": {"type": "number"}}}}).path,
            "$.a[1]",
        )
        self.assertIsNone(misfit(1, {"$ref": "#"}))


class AssemblyTest(unittest.TestCase):
    def test_any_cutting_and_interleaving_gives_the_same_turn(self):
        chance = random.Random(3)
        for _ in range(200):
            calls = [
                (f"id{n}", f"tool_{n}", json.dumps({"k": any_value(chance)}))
                for n in range(chance.randrange(4))
            ]
            lanes = [[{"content": piece} for piece in cut_anywhere(chance, "héllo wörld")]]
            for index, (call_id, name, arguments) in enumerate(calls):
                functions = [
                    {"name": name},
                    *({"arguments": piece} for piece in cut_anywhere(chance, arguments)),
                ]
                fragments = [{"index": index, "function": function} for function in functions]
                fragments[0]["id"] = call_id
                lanes.append([{"tool_calls": [fragment]} for fragment in fragments])
            deltas = [lane.pop(0) for lane in lanes]
            while lanes := [lane for lane in lanes if lane]:
                deltas.append(chance.choice(lanes).pop(0))
            [choice] = reply(
                [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
            ).turns
            self.assertEqual(choice.text, "héllo wörld")
            self.assertEqual([(call.id, call.name, call.arguments) for call in choice.calls], calls)

    def test_usage_counts_reasoning_once_wherever_the_server_puts_it(self):
        base = {
            "prompt_tokens": 10,
            "total_tokens": 50,
            "completion_tokens_details": {"reasoning_tokens": 30},
        }
        for completion_tokens in (40, 10):
            self.assertEqual(
                reply({"usage": {**base, "completion_tokens": completion_tokens}}).usage,
                Usage(10, 40, 0, 30),
            )
        self.assertIsNone(reply({"usage": {"prompt_tokens": 0, "completion_tokens": 0}}).usage)
