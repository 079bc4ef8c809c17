"""Deltas whose other members vary are merged too, and a late fault among them is still found."""

import json
import random
import unittest
from unittest import mock

from llm_handshake.engine.judge import judge
from llm_handshake.verdicts.clients.forms import facts_of, form_of
from llm_handshake.wire import reply as reply_module
from tests.support import reply
from tests.test_merging import HEAD, PLACE, containers_in

DELTAS = 40
MERGE_FROM = 4
# No value equals a sound one of another type, as 0.0 and false equal 0: merging cannot tell those.
ODD_VALUES = (None, "", "other", "error", "stop", 7, -1, 0.5, 10**12, [], [7], [{}], {}, {"a": 1})
ADDED_MEMBERS = ("error", "type", "text", "usage", "message", "role", "refusal", "content", "id")
ASKED = {"model": "m", "messages": [], "stream": True, "logprobs": True, "top_logprobs": 1}


def word(number):
    return f" word{chr(ord('a') + number % 26)}"


def scored(number):
    token = {"token": word(number), "logprob": -1 - number / 8, "bytes": [*word(number).encode()]}
    return [{**token, "top_logprobs": [dict(token)]}]


def usage(number):
    return {"prompt_tokens": 9, "completion_tokens": number + 2, "total_tokens": number + 11}


def reasoning(number):
    return {"reasoning": word(number), "reasoning_content": word(number)}


def arguments(number, index=0, name=None, **members):
    function = {"name": name, "arguments": word(number)}
    return {"tool_calls": [{"index": index, "function": function, **members}]}


def sometimes(number, members):
    return members if number % 3 == 0 else {}


# What each kind of server adds to a chunk, and to its choice.
CHAT_KINDS = {
    "logprobs": lambda n: ({}, {"logprobs": {"content": scored(n)}}),
    "unchanging logprobs": lambda n: ({}, {"logprobs": {"content": scored(0)}}),
    "usage": lambda n: ({"usage": usage(n)}, {}),
    "created": lambda n: ({"created": 5 + n // 3}, {}),
    "id": lambda n: ({"id": f"c{n}"}, {}),
    "own members": lambda n: ({"timings": {"n": n}, "type": "chunk"}, {"token_ids": [n]}),
    "role": lambda n: ({}, {"delta": {"role": "assistant", "content": word(n)}}),
    "two names": lambda n: ({}, {"delta": reasoning(n)} if n < DELTAS / 2 else {}),
    "arguments": lambda n: ({}, {"delta": arguments(n)}),
    "two choices": lambda n: ({}, {"index": n % 2}),
    "empty text": lambda n: ({}, sometimes(n, {"delta": {"content": ""}})),
    "empty deltas": lambda n: ({}, sometimes(n + 1, {"delta": {}})),
    "reasoning amid text": lambda n: ({}, sometimes(n, {"delta": reasoning(n)})),
    "occasional usage": lambda n: (sometimes(n, {"usage": usage(n)}), {}),
    "alternating calls": lambda n: ({}, {"delta": arguments(n, n % 3)}),
    "calls with and without an index": lambda n: ({}, {"delta": arguments(n, n % 2 or None)}),
    "id resent": lambda n: ({}, {"delta": arguments(n, id="a", type="function")}),
    "name resent": lambda n: ({}, {"delta": arguments(n, n % 2, "f", id=f"c{n // 8}")}),
    "new ids": lambda n: ({}, {"delta": arguments(n, id=f"c{n}", type=None)}),
    "blank ids": lambda n: ({}, {"delta": arguments(n, id="" if n % 5 else "a")}),
}


def chat_events(*kinds):
    def chunk(delta, index=0, finish=None):
        return {**HEAD, "choices": [{"index": index, "delta": delta, "finish_reason": finish}]}

    indexes = range(2 if "two choices" in kinds else 1)
    events = [chunk({"role": "assistant"}, index) for index in indexes]
    for number in range(DELTAS):
        events.append(chunk({"content": word(number)}))
        for kind in kinds:
            in_chunk, in_choice = CHAT_KINDS[kind](number)
            events[-1].update(in_chunk)
            events[-1]["choices"][0].update(in_choice)
    return events + [chunk({}, index, "stop") for index in indexes]


def completions_events():
    def chunk(text, finish=None):
        choice = {"index": 0, "text": text, "finish_reason": finish}
        choice["logprobs"] = {"tokens": [text], "token_logprobs": [-1.5]}
        return {**HEAD, "object": "text_completion", "choices": [choice]}

    return [*(chunk(word(number)) for number in range(DELTAS)), chunk("", "stop")]


def responses_events():
    events = [{"type": "response.created", "response": {}}]
    for number in range(DELTAS):
        members = {"delta": word(number), "logprobs": scored(number), "obfuscation": word(number)}
        events.append({"type": "response.output_text.delta", **PLACE, **members})
    return numbered(events)


def responses_calls():
    """A whole stream. The deltas of two calls alternate, and some are empty."""
    pieces = ["" if number % 4 == 0 else word(number) for number in range(DELTAS)]
    calls = [
        {"type": "function_call", "id": f"i{index}", "arguments": "".join(pieces[index::2])}
        for index in range(2)
    ]

    def event(kind, index, **members):
        return {"type": f"response.{kind}", "output_index": index, **members}

    events = [{"type": "response.created", "response": {}}]
    for index, call in enumerate(calls):
        events.append(event("output_item.added", index, item={**call, "arguments": ""}))
    for number, piece in enumerate(pieces):
        members = {"item_id": f"i{number % 2}", "delta": piece, "timings": {"n": number}}
        events.append(event("function_call_arguments.delta", number % 2, **members))
    events += [event("output_item.done", index, item=call) for index, call in enumerate(calls)]
    events.append({"type": "response.completed", "response": {"output": calls}})
    return numbered(events)


def responses_with_new_ids():
    """Every delta has an id of its own, but for one that has the other call's."""
    events = responses_calls()
    for number, event in enumerate(events):
        if "item_id" in event:
            event["item_id"] = f"new{number}"
    events[-4]["item_id"] = "i0"
    return events


def numbered(events):
    return [{**event, "sequence_number": number} for number, event in enumerate(events)]


def messages_events(with_empty=False):
    events = [{"type": "message_start", "message": {"content": []}}]
    blocks = {"thinking": "thinking_delta", "text": "text_delta", "tool_use": "input_json_delta"}
    if with_empty:
        del blocks["thinking"]
    for index, (block, kind) in enumerate(blocks.items()):
        member = "partial_json" if block == "tool_use" else block
        start = {"type": "content_block_start", "index": index, "content_block": {"type": block}}
        events.append(start)
        for number in range(DELTAS // 2):
            delta = {"type": kind, member: "" if with_empty and number % 3 else word(number)}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    ending = {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}
    return [*events, ending, {"type": "message_stop"}]


# Each name starts with that of the API.
OTHER_APIS = {
    "completions": completions_events(),
    "responses": responses_events(),
    "responses with calls": responses_calls(),
    "responses with new ids": responses_with_new_ids(),
    "messages": messages_events(),
    "messages with empty deltas": messages_events(with_empty=True),
}


def with_late_fault(events, chance):
    """One member is changed, added, removed or repeated, in one event or in a few in a row."""
    texts = [json.dumps(event) for event in events]
    first = chance.randrange(len(events) // 2, len(events))
    seed = chance.random()
    for number in range(first, min(first + chance.choice((1, 1, 4)), len(events))):
        texts[number] = damaged(json.loads(texts[number]), random.Random(seed))
    return texts


def damaged(event, chance):
    holder = event
    while chance.random() < 0.7 and containers_in(holder):
        holder = chance.choice(containers_in(holder))
    key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    how = chance.random()
    if how < 0.05:
        return json.dumps(event)[:-1] + ", " + json.dumps(event)[1:]
    if how < 0.2:
        del holder[key]
    elif how < 0.35 and isinstance(holder, dict):
        holder[chance.choice(ADDED_MEMBERS)] = chance.choice(ODD_VALUES)
    else:
        holder[key] = chance.choice(ODD_VALUES)
    return json.dumps(event)


def read(events, api, merge_from=MERGE_FROM):
    with mock.patch.object(reply_module, "MERGE_FROM", merge_from):
        return reply(events, ASKED, api=api)


def calls_of(turn):
    return [(call.id, call.name, call.arguments, call.last_event) for call in turn.calls]


def outcome(parsed):
    turns = [
        (turn.pieces, turn.reasoning_pieces, turn.logprobs, turn.empty_deltas, calls_of(turn))
        for turn in parsed.turns
    ]
    facts = facts_of(parsed)
    found = [(one, form_of(one, facts)) for one in judge(parsed)]
    return turns, found, parsed.api.output_events(parsed), parsed.id, parsed.reported_usage


class VariedDeltasTest(unittest.TestCase):
    def assert_same(self, events, api):
        self.assertEqual(outcome(read(events, api)), outcome(read(events, api, 10**6)))

    def assert_same_with_fault(self, events, api, chance):
        self.assert_same(with_late_fault(events, chance), api)

    def test_a_late_fault_in_chat_is_found_as_without_merging(self):
        for seed in range(400):
            chance = random.Random(seed)
            kinds = chance.sample(list(CHAT_KINDS), chance.randint(1, 3))
            with self.subTest(kinds, seed=seed):
                self.assert_same_with_fault(chat_events(*kinds), "chat", chance)

    def test_so_is_one_in_the_other_apis(self):
        for kind, events in OTHER_APIS.items():
            for seed in range(100):
                with self.subTest(kind, seed=seed):
                    self.assert_same_with_fault(events, kind.split()[0], random.Random(seed))

    def test_each_kind_of_stream_is_merged(self):
        streams = {kind: ("chat", chat_events(kind)) for kind in CHAT_KINDS}
        streams |= {kind: (kind.split()[0], events) for kind, events in OTHER_APIS.items()}
        for kind, (api, events) in streams.items():
            with self.subTest(kind):
                self.assertLess(len(read(events, api).chunks), DELTAS / 2)

    def test_alternating_deltas_join_to_what_the_done_events_say(self):
        codes = [one.code for one in judge(read(responses_calls(), "responses"))]
        self.assertNotIn("response_deltas_differ", codes)
        self.assertNotIn("response_sequence_broken", codes)

    def test_a_stream_whose_chunks_share_no_layout_is_read_whole(self):
        events = [{**chat_events()[1], f"member{number}": 1} for number in range(500)]
        self.assert_same(events, "chat")

    def test_a_vendors_own_deltas_lose_no_text(self):
        events = []
        for event in responses_calls():
            events += [event, {"type": "vendor.delta", "delta": "a"}]
        self.assert_same(events, "responses")

    def test_a_stream_that_is_cut_or_ends_early_reads_the_same(self):
        calls = responses_calls()
        self.assert_same([*calls[:10], calls[-1], *calls[10:-1]], "responses")
        self.assert_same(messages_events()[:20], "messages")

    def test_one_other_id_among_many_is_found(self):
        events = chat_events()
        events[30]["id"] = "other"
        counts = {one.code: one.occurrences for one in judge(read(events, "chat"))}
        self.assertEqual(counts["chunk_id_changes"], 1)

    def test_running_usage_ends_at_the_last_count(self):
        for kinds in (["usage"], ["usage", "two choices"]):
            for length in (30, 31):
                events = chat_events(*kinds)[:length]
                with self.subTest(kinds, length=length):
                    self.assertEqual(read(events, "chat").reported_usage, events[-1]["usage"])
