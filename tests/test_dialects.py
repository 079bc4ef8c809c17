"""Each dialect reads into the same Ask and Turn, so one rule gives one verdict in all of them."""

import ast
import json
import random
import unittest

from llm_handshake.catalogue.registry import all_apis
from llm_handshake.dialects.chat.api import CHAT
from llm_handshake.dialects.responses.api import RESPONSES
from llm_handshake.probes.prompts import BOTH_TOOLS, RECORD, TALLY_FORMAT
from llm_handshake.wire.ask import Ask, Message, ToolCall, user
from llm_handshake.wire.turn import Ending
from tests.support import judged, reply
from tests.test_architecture import TREES, layer_of

DIALECTS = (CHAT, RESPONSES)
LIMIT = 64


def body_of(dialect, ask):
    return dialect.write_body(ask._replace(limit=LIMIT, limit_member=dialect.limit_members[0]))


def answer(dialect, text="", reasoning="", inputs=20, outputs=8, cut=False):
    if dialect is CHAT:
        message = {"role": "assistant", "content": text, "reasoning_content": reasoning}
        choice = {"index": 0, "message": message, "finish_reason": "length" if cut else "stop"}
        usage = {"prompt_tokens": inputs, "completion_tokens": outputs}
        return {"choices": [choice], "usage": usage}
    output = [{"type": "message", "content": [{"type": "output_text", "text": text}]}]
    if reasoning:
        thought = {"type": "reasoning_text", "text": reasoning}
        output.insert(0, {"type": "reasoning", "content": [thought]})
    usage = {"input_tokens": inputs, "output_tokens": outputs}
    return {"status": "incomplete" if cut else "completed", "output": output, "usage": usage}


def codes(dialect, request, **members):
    return {code for code, _ in judged(answer(dialect, **members), request, api=dialect.name)}


def damaged(value, chance):
    if chance.random() < 0.1:
        return chance.choice([None, 7, "x", True, [], {}, [[]], {"type": []}])
    if isinstance(value, dict):
        return {name: damaged(member, chance) for name, member in value.items()}
    if isinstance(value, list):
        return [damaged(item, chance) for item in value]
    return value


class ReadingTests(unittest.TestCase):
    ASK = Ask(
        (
            Message("system", "Be brief."),
            Message("user", ("one", "two")),
            Message("assistant", None, calls=(ToolCall("c1", RECORD.name, "{}"),)),
            Message("tool", "ok", call_id="c1"),
        ),
        model="m",
        tools=BOTH_TOOLS,
        forced_tool=RECORD.name,
        parallel_calls=False,
        format=TALLY_FORMAT,
        stream=True,
    )

    def test_a_written_request_reads_back_the_same(self):
        for dialect in DIALECTS:
            read = dialect.read_ask(body_of(dialect, self.ASK))
            self.assertEqual(read.limit, LIMIT)
            self.assertEqual(read._replace(limit=None, limit_member=""), self.ASK)

    def test_an_unknown_request_is_marked(self):
        for api in all_apis():
            self.assertFalse(reply({}, api=api.name).ask.known, api.name)
            self.assertTrue(reply({}, {"model": "m"}, api=api.name).ask.known, api.name)

    def test_any_request_can_be_read(self):
        chance = random.Random(1)
        for dialect in DIALECTS * 200:
            body = damaged(body_of(dialect, self.ASK), chance)
            ask = reply({}, body, api=dialect.name).ask
            self.assertIsInstance(ask.prompt_text, str)
            self.assertTrue(all(isinstance(name, str) for name in ask.tool_names | ask.call_ids))

    def test_a_turn_is_the_same_in_each_dialect(self):
        for dialect in DIALECTS:
            turn = reply(answer(dialect, "Hi", "Hm", cut=True), api=dialect.name).turn
            self.assertEqual((turn.text, turn.reasoning, turn.ending), ("Hi", "Hm", Ending.LIMIT))


class MeaningTests(unittest.TestCase):
    def test_json_as_reasoning(self):
        schema = {"type": "object", "required": ["n"]}
        ask = Ask(user("Count."), format=TALLY_FORMAT._replace(schema=schema))
        for dialect in DIALECTS:
            found = codes(dialect, body_of(dialect, ask), reasoning=json.dumps({"n": 8}))
            self.assertIn("json_in_reasoning", found, dialect.name)

    def test_a_cut_prompt(self):
        for dialect in DIALECTS:
            request = body_of(dialect, Ask(user("word " * 4000)))
            self.assertIn("prompt_truncated", codes(dialect, request, text="Hi", inputs=2048))
            self.assertNotIn("prompt_truncated", codes(dialect, request, text="Hi", inputs=4096))

    def test_a_request_may_allow_its_prompt_to_be_cut(self):
        request = body_of(RESPONSES, Ask(user("word " * 4000), members={"truncation": "auto"}))
        self.assertNotIn("prompt_truncated", codes(RESPONSES, request, text="Hi", inputs=2048))


class SharedCodeTests(unittest.TestCase):
    def test_no_code_compares_the_name_of_an_api_with_a_constant(self):
        for module, tree in TREES.items():
            for node in ast.walk(tree):
                if not isinstance(node, ast.Compare):
                    continue
                sides = [node.left, *node.comparators]
                names = ("api.name", "dialect.name")
                if any(ast.unparse(side).endswith(names) for side in sides):
                    parts = [part for side in sides for part in ast.walk(side)]
                    constants = [part for part in parts if isinstance(part, ast.Constant)]
                    self.assertEqual(constants, [], f"{module}: {ast.unparse(node)}")

    def test_rules_about_meaning_and_common_probes_read_no_raw_json(self):
        for module, tree in TREES.items():
            if module.startswith("rules.turn") or layer_of(module) == "probes":
                used = {ast.unparse(node) for node in ast.walk(tree) if type(node) is ast.Attribute}
                raw = {name for name in used if name.endswith((".asked", ".chunks", "reply.body"))}
                self.assertEqual(raw, set(), module)
