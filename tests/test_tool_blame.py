"""A tool call that went wrong: whether the model or the server did it."""

import json
import random
import unittest

from llm_handshake.rules.turn.tools import check_ids_differ
from llm_handshake.wire.arguments import is_object_with_slip
from llm_handshake.wire.jsontext import loads_or_none
from tests.chat_bodies import CLOCK, RECORD, call_message, primed, tool_result
from tests.support import judged, reply
from tests.test_tool_kinds import FUNCTION, MESSAGE, function_call, judged_response
from tests.test_weak_models import ASK, AUTO, FORCED, calling, completion, deltas

REQUIRED = {**AUTO, "tool_choice": "required"}
STRICT = {**REQUIRED, "tools": [{**RECORD, "function": {**RECORD["function"], "strict": True}}]}
MARKUP = '<tool_call>{"name": "recordNumber", "arguments": {"value": 7}}</tool_call>'
BROKEN = {("tool_arguments", "server")}


class ArgumentsTest(unittest.TestCase):
    def test_what_a_model_writes_is_the_servers_fault_only_when_strict(self):
        values = ["[1, 2, 3]", "7", '"seven"', "true", "null"]
        slips = ['{"value": seven}', "{value: 7}", '{"value": 7,}', '{"value": 3 + 4}']
        for text in [*values, *slips, '{"value": 7, // the number\n}', '{"value": "a\nb"}']:
            with self.subTest(text):
                body = calling("recordNumber", text)
                self.assertEqual(judged(body, FORCED), {("tool_arguments_mismatch", "model")})
                self.assertEqual(judged(body, STRICT), BROKEN)

    def test_what_a_parser_does(self):
        twice = json.dumps('{"value": 7}')
        for text in ['{"value": 7', '"value": 7}', '{}{"value": 7}', "{'value': 7}", twice]:
            self.assertEqual(judged(calling("recordNumber", text), FORCED), BROKEN, text)

    def test_null_for_a_tool_that_needs_no_arguments(self):
        self.assertEqual(judged(calling("get_time", "null"), {**ASK, "tools": [CLOCK]}), BROKEN)

    def test_a_lost_or_repeated_end_is_never_a_slip(self):
        chance = random.Random(1)
        values = [7, None, "a, b: c", 'say "hi"', "http://x/{y}", [1, [2]], {"k": "\\"}]
        for _ in range(300):
            text = json.dumps({name: chance.choice(values) for name in "abc"})
            at = chance.randrange(1, len(text))
            for damaged in (text[:at], text[at:], text + text[at:]):
                if loads_or_none(damaged) is None:
                    self.assertFalse(is_object_with_slip(damaged), damaged)
            self.assertTrue(is_object_with_slip(text[:-1] + ", }"), text)


class MissingCallTest(unittest.TestCase):
    def test_a_call_that_the_server_could_not_parse(self):
        cases = [
            (completion("", "tool_calls", 20), REQUIRED),
            (completion("I will do", "tool_calls", 20), REQUIRED),
            (completion(None, "tool_calls", 20), AUTO),
            (completion(None, "tool_calls", 20, tool_calls=[]), FORCED),
            (deltas([], "tool_calls"), {**AUTO, "stream": True}),
        ]
        for body, request in cases:
            self.assertEqual(judged(body, request), {("output_discarded", "model")}, body)

    def test_a_call_that_the_server_had(self):
        old_style = {"name": "recordNumber", "arguments": "{}"}
        cases = [
            (completion(None, "tool_calls", 20), FORCED),
            (completion(None, "tool_calls", 20), STRICT),
            (completion(None, "function_call", 20, function_call=old_style), AUTO),
            (deltas([{}] * 6, "tool_calls"), {**AUTO, "stream": True}),
        ]
        for body, request in cases:
            self.assertEqual(judged(body, request), {("tool_calls_lost", "server")}, body)


class CallInReasoningTest(unittest.TestCase):
    FOUND = {("tool_call_in_reasoning", "server")}

    def test_a_whole_call_is_the_parsers_fault(self):
        thought = "I need the tool. " * 2000 + MARKUP
        for request in (AUTO, FORCED):
            for text, finish in ((None, "stop"), ("One moment.", "stop"), (None, "tool_calls")):
                body = completion(text, finish, 30, reasoning_content=thought)
                self.assertEqual(judged(body, request), self.FOUND)
        events = deltas([{"reasoning": MARKUP[:9]}, {"reasoning": MARKUP[9:]}])
        self.assertEqual(judged(events, {**AUTO, "stream": True}), self.FOUND)

    def test_in_responses(self):
        part = {"type": "reasoning_text", "text": MARKUP}
        item = {"id": "rs_1", "type": "reasoning", "summary": [], "content": [part]}
        self.assertEqual(judged_response([item], tools=[FUNCTION]), self.FOUND)
        self.assertEqual(judged_response([item, function_call()], tools=[FUNCTION]), set())

    def test_a_draft_or_a_botched_call_is_the_models(self):
        draft = completion("Seven.", tokens=30, reasoning_content=f"{MARKUP} No, I will answer.")
        self.assertEqual(judged(draft, AUTO), set())
        botched = completion(None, tokens=30, reasoning_content="<tool_call>{oops</tool_call>")
        self.assertEqual(judged(botched, AUTO), {("empty_reply", "model")})
        cut = completion(None, "length", reasoning_content=MARKUP)
        self.assertEqual(judged(cut, AUTO), {("reasoning_budget", "model")})


class IdentityTest(unittest.TestCase):
    def test_an_empty_id_or_name_in_a_later_delta(self):
        opening = {"id": "a", "type": "function", "function": {"name": "recordNumber"}}
        blank = {("tool_delta_blank", "server")}
        for identity, name, found in (("", None, blank), (None, "", blank), (None, None, set())):
            later = {"id": identity, "function": {"name": name, "arguments": '{"value": 7}'}}
            calls = [{"tool_calls": [{"index": 0, **call}]} for call in (opening, later)]
            self.assertEqual(judged(deltas(calls, "tool_calls"), {**AUTO, "stream": True}), found)

    def test_an_id_that_is_in_the_history(self):
        for identity, found in (("a", {("tool_id_reused", "server")}), ("b", set())):
            history = [call_message(identity, "recordNumber", "{}"), tool_result(identity, "ok")]
            request = {**AUTO, "messages": [*ASK["messages"], *history]}
            self.assertEqual(judged(calling("recordNumber", '{"value": 7}'), request), found)
            items = [function_call(call_id=identity)]
            self.assertEqual(
                judged_response([function_call()], tools=[FUNCTION], input=items), found
            )

    def test_separate_replies_may_share_an_id_only_at_the_same_turn(self):
        body = calling("recordNumber", '{"value": 7}')
        first, later = reply(body, AUTO), reply(body, {**AUTO, "messages": primed()})
        self.assertEqual(list(check_ids_differ([first, first])), [])
        later.step = "later"
        (finding,) = check_ids_differ([first, later])
        self.assertEqual((finding.code, finding.step), ("tool_id_reused", "later"))


class CutMessageTest(unittest.TestCase):
    def test_the_message_that_was_cut_off_says_so(self):
        cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        warned = {("response_cut_item_completed", "server")}
        for status, found in (("completed", warned), ("incomplete", set())):
            output = [{**MESSAGE, "status": status}]
            self.assertEqual(judged_response(output, cut, max_output_tokens=16), found)
