"""Merging a long stream's deltas changes neither its turn nor its findings."""

import json
import random
import unittest
from unittest import mock

from llm_handshake.engine.judge import judge
from llm_handshake.wire import reply as reply_module
from tests.support import reply

HEAD = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
PLACE = {"item_id": "m1", "output_index": 0, "content_index": 0}
ODD_VALUES = (None, "", "other", 7, [], {})


def chat_events(chance):
    def chunk(delta, finish=None):
        return {**HEAD, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    def fragment(**function):
        return {"tool_calls": [{"index": 0, "function": function}]}

    def pieces():
        return [f" {chance.random():.3}" for _ in range(chance.randint(3, 12))]

    deltas = [{"role": "assistant"}]
    deltas += [{"reasoning_content": piece} for piece in pieces()]
    deltas += [{"content": piece} for piece in pieces()]
    deltas += [fragment(name="f"), *(fragment(arguments=piece) for piece in pieces())]
    return [*map(chunk, deltas), chunk({}, "tool_calls")]


def responses_events(chance):
    deltas = [
        {"type": "response.output_text.delta", **PLACE, "delta": f" {chance.random():.3}"}
        for _ in range(chance.randint(5, 20))
    ]
    events = [{"type": "response.created", "response": {}}, *deltas]
    return [{**event, "sequence_number": number} for number, event in enumerate(events)]


def damaged(events, chance):
    """With padding, and a few members or whole events changed at random."""
    events = json.loads(json.dumps(events))
    for event in events:
        event["obfuscation"] = str(chance.random())
    for _ in range(chance.randint(0, 2)):
        holder = chance.choice(events)
        while chance.random() < 0.6 and (inner := containers_in(holder)):
            holder = chance.choice(inner)
        if isinstance(holder, dict) and holder:
            holder[chance.choice(list(holder))] = chance.choice(ODD_VALUES)
    if chance.random() < 0.3:
        events.insert(chance.randrange(len(events)), chance.choice(["[DONE]", "{", "[1]"]))
    return events


def containers_in(value):
    members = value.values() if isinstance(value, dict) else value
    return [member for member in members if isinstance(member, (dict, list)) and member]


def reading(events, api, merge_from):
    with mock.patch.object(reply_module, "MERGE_FROM", merge_from):
        read = reply(events, api=api)
    turns = [
        (turn.pieces, turn.reasoning_pieces, [call.arguments for call in turn.calls])
        for turn in read.turns
    ]
    found = {(finding.code, finding.path) for finding in judge(read)}
    return read, (turns, found, len(read.delta_times))


class MergingTest(unittest.TestCase):
    def test_a_merged_stream_reads_the_same(self):
        for api, events_of in (("chat", chat_events), ("responses", responses_events)):
            for seed in range(150):
                chance = random.Random(seed)
                events = damaged(events_of(chance), chance)
                with self.subTest(api, seed=seed):
                    self.assertEqual(reading(events, api, 0)[1], reading(events, api, 10**6)[1])

    def test_text_reasoning_and_arguments_are_each_merged(self):
        merged, _ = reading(chat_events(random.Random(1)), "chat", 0)
        # The role, the name, the ending, and two of each kind of delta: those show what varies.
        self.assertEqual((len(merged.merged), len(merged.chunks)), (3, 9))
