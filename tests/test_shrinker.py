"""The shrinker by itself, against servers that are functions of the body."""

import base64
import json
import random
import statistics
import unittest

from llm_handshake.dialects.chat.api import CHAT
from llm_handshake.engine.shrinking.candidates import Candidates
from llm_handshake.engine.shrinking.cause import written
from llm_handshake.engine.shrinking.shrinker import End, shrink
from llm_handshake.engine.shrinking.trials import ACCEPTED, Answer
from llm_handshake.wire.jsontext import every_object
from tests import planted_refusals as planted
from tests.agent_requests import CANARY, chat_request
from tests.planted_refusals import REQUESTS, SILENT, invalid, run_case, run_shrinker


def request(seed=3, **members):
    return chat_request(random.Random(seed)) | members


def shrunk_by(refuses, body=None, refusal=SILENT, **options):
    def server(candidate):
        return refusal if refuses(candidate) else ACCEPTED

    return run_shrinker(CHAT, body or request(), server, **options)


class PlantedTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cases = [run_case(dialect, seed) for dialect in REQUESTS for seed in range(20)]

    def test_the_planted_causes_are_named_and_no_other(self):
        self.assertEqual([case.wrong for case in self.cases if case.wrong], [])
        named = sum(case.all_named and case.solved for case in self.cases)
        self.assertGreaterEqual(named, 0.95 * len(self.cases))

    def test_the_median_for_each_planted_cause(self):
        counts = [len(case.sent) / len(case.plants) for case in self.cases]
        self.assertLessEqual(statistics.median(counts), 15)

    def test_every_candidate_is_valid_and_is_sent_once(self):
        for case in self.cases:
            self.assertEqual([why for why in map(invalid, case.sent) if why], [])
            self.assertEqual(len(set(map(json.dumps, case.sent))), case.shrunk.requests)

    def test_no_cause_holds_the_users_text(self):
        for cause in [cause for case in self.cases for cause in case.shrunk.causes]:
            shown = json.dumps([cause.what, cause.change.advice, cause.masked or cause.minimal])
            self.assertNotIn(CANARY, shown.upper())


class SearchTest(unittest.TestCase):
    def test_accepted_candidates_are_small_and_have_a_tiny_limit(self):
        shrunk, sent = shrunk_by(lambda body: "top_p" in body)
        self.assertEqual(sent[-1], shrunk.repaired)
        self.assertEqual(shrunk.repaired | {"top_p": 0.9}, request())
        for body in sent[:-1]:
            self.assertEqual(body["max_tokens"], 16)
            self.assertLess(planted.size(body), planted.size(request()) / 5)

    def test_what_the_error_names_is_tried_first(self):
        shrunk, sent = shrunk_by(
            lambda b: "top_p" in b, refusal=Answer("400", frozenset({"top_p"}))
        )
        self.assertEqual([cause.paths for cause in shrunk.causes], [(("top_p",),)])
        self.assertEqual(len(sent), 3)

    def test_what_another_search_has_blamed_is_tried_first(self):
        shrunk, sent = shrunk_by(lambda body: "top_p" in body, blamed={"`top_p`"})
        self.assertEqual([cause.paths for cause in shrunk.causes], [(("top_p",),)])
        self.assertEqual(len(sent), 3)

    def test_what_another_search_has_blamed_is_not_believed(self):
        shrunk, _ = shrunk_by(
            lambda body: "seed" in body, request() | {"seed": 1}, blamed={"`top_p`"}
        )
        self.assertEqual([cause.paths for cause in shrunk.causes], [(("seed",),)])

    def test_a_server_that_answers_at_random_ends_the_search_within_its_budget(self):
        rng = random.Random(5)
        for dialect, make in REQUESTS.items():
            for _ in range(4):
                answers = iter([SILENT, *rng.choices([SILENT, ACCEPTED], k=40)])
                shrunk, sent = run_shrinker(dialect, make(rng), lambda _, left=answers: next(left))
                self.assertEqual(shrunk.requests, len(sent))

    def test_two_changes_that_undo_each_other_end_the_search(self):
        def refuses(body):
            texts = [one["content"] for one in body["messages"] if "tool_calls" in one]
            return ("" in texts and "top_p" in body) or (None in texts and "seed" in body)

        call = {"id": "call00001", "type": "function", "function": {"name": "f", "arguments": "{}"}}
        messages = [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "content": "ok", "tool_call_id": "call00001"},
        ]
        shrunk, _ = shrunk_by(refuses, {"model": "m", "messages": messages, "top_p": 1, "seed": 1})
        self.assertEqual((shrunk.end, shrunk.repaired), (End.UNEXPLAINED, None))
        self.assertEqual([len(cause.paths) for cause in shrunk.causes], [2])

    def test_an_error_that_names_the_wrong_member_is_not_believed(self):
        shrunk, _ = shrunk_by(lambda b: "store" in b, refusal=Answer("400", frozenset({"top_p"})))
        self.assertEqual([cause.paths for cause in shrunk.causes], [(("store",),)])

    def test_a_limit_that_the_error_states_is_proven_exactly(self):
        refusal = Answer("400", frozenset({"max_tokens"}), (1, 7777))
        shrunk, sent = shrunk_by(lambda body: body["max_tokens"] > 7777, refusal=refusal)
        self.assertEqual(shrunk.causes[0].limit, (7777, 7778))
        self.assertEqual(shrunk.repaired["max_tokens"], 7777)
        self.assertEqual(len(sent), 5)

    def test_a_token_limit_that_shares_the_context_with_the_prompt(self):
        room = planted.size(request()) // 4 + 5000
        shrunk, _ = shrunk_by(lambda body: planted.size(body) // 4 + body["max_tokens"] > room)
        (cause,) = shrunk.causes
        self.assertEqual((cause.paths, cause.limit), ((("max_tokens",),), (4096, 8192)))
        self.assertEqual(shrunk.repaired, request(max_tokens=4096))
        self.assertNotIn(CANARY, json.dumps(cause.masked).upper())

    def test_more_than_128_tools(self):
        function = {"parameters": {"type": "object", "properties": {}}}
        tools = [{"type": "function", "function": function | {"name": f"t{n}"}} for n in range(150)]
        body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "tools": tools}
        shrunk, _ = shrunk_by(lambda body: len(body.get("tools", [])) > 128, body)
        self.assertEqual(shrunk.causes[0].limit, (128, 129))
        self.assertEqual(shrunk.repaired["tools"], tools[:128])

    def test_a_refusal_that_only_the_smaller_forms_get_is_not_a_cause(self):
        def server(body):
            if "temperature" in body and "top_p" not in body:
                return Answer("400 needs top_p")
            return SILENT if "user" in body else ACCEPTED

        for budget in range(1, 41):
            shrunk, _ = run_shrinker(CHAT, request(), server, budget=budget)
            if shrunk.end is not End.REPAIRED:
                self.assertNotIn("`temperature`", [cause.what for cause in shrunk.causes])
        self.assertEqual([cause.what for cause in shrunk.causes], ["`user`"])
        self.assertIn("temperature", shrunk.repaired)

    def test_the_budget_is_kept_and_its_end_is_said(self):
        shrunk, sent = shrunk_by(lambda body: "top_p" in body, budget=4)
        self.assertEqual((shrunk.end, shrunk.causes, len(sent)), (End.OUT_OF_REQUESTS, (), 4))

    def test_it_ends_when_no_answer_can_be_had(self):
        shrinking = shrink(CHAT, request(), SILENT, 40, set())
        next(shrinking)
        with self.assertRaises(StopIteration) as end:
            shrinking.send(None)
        self.assertEqual(end.exception.value.end, End.OUT_OF_REQUESTS)

    def test_a_server_that_refuses_everything_has_no_cause(self):
        shrunk, _ = shrunk_by(lambda body: True)
        self.assertEqual((shrunk.end, shrunk.causes), (End.ALWAYS_REFUSED, ()))
        _, sent = shrunk_by(lambda body: True, doubt=True)
        self.assertLessEqual(len(sent), 2)

    def test_an_error_that_does_not_come_again_has_no_cause(self):
        errors = iter([True])
        shrunk, _ = shrunk_by(lambda body: next(errors, False), doubt=True)
        self.assertEqual((shrunk.end, shrunk.causes), (End.NOT_REPEATED, ()))

    def test_the_other_name_for_the_token_limit(self):
        shrunk, _ = shrunk_by(lambda body: "max_tokens" in body)
        self.assertEqual(shrunk.repaired["max_completion_tokens"], 32000)

    def test_a_character_is_named_without_the_text_around_it(self):
        body = request()
        body["messages"][3]["content"] += " caf\u00e9 \x00 [ok]"
        shrunk, _ = shrunk_by(lambda body: "\\u0000" in json.dumps(body), body)
        (cause,) = shrunk.causes
        self.assertEqual(cause.what, "the character U+0000 in the text of a tool message")
        self.assertNotIn(CANARY, json.dumps(cause.minimal))

    def test_text_that_is_itself_the_cause_is_masked(self):
        body = request()
        body["messages"][3]["content"] += " forbidden"
        shrunk, _ = shrunk_by(lambda body: "forbidden" in json.dumps(body), body)
        (cause,) = shrunk.causes
        self.assertEqual(list(map(written, cause.paths)), ["messages[3].content"])
        self.assertNotIn("forbidden", json.dumps(cause.masked))

    def test_a_rewrite_is_preferred_to_losing_a_message(self):
        body = request()
        body["messages"].append({"role": "user", "content": "Go on."})
        shrunk, _ = shrunk_by(planted.user_after_result, body)
        self.assertEqual(planted.roles(shrunk.repaired)[-3:], ["tool", "assistant", "user"])


class OutlineTest(unittest.TestCase):
    def smallest_with(self, part):
        """The part in the smallest request that a server without its type still refuses."""
        content = [{"type": "text", "text": CANARY}, part]
        body = {"model": "m", "messages": [{"role": "user", "content": content}]}

        def parts_like_it(form):
            return [one for one in every_object(form) if one.get("type") == part["type"]]

        shrunk, _ = shrunk_by(parts_like_it, body)
        (cause,) = shrunk.causes
        self.assertEqual(written(cause.paths[0]), "messages[0].content[1]")
        return parts_like_it(cause.minimal)[0]

    def test_a_file_is_replaced_by_a_valid_one(self):
        own = {"filename": "salaries.pdf", "file_data": f"data:application/pdf;base64,{CANARY}"}
        file = self.smallest_with({"type": "file", "file": own})["file"]
        self.assertEqual(file["filename"], "note.pdf")
        self.assertTrue(base64.b64decode(file["file_data"].partition(",")[2]).startswith(b"%PDF"))

    def test_a_sound_is_replaced_by_a_valid_one(self):
        own = {"data": CANARY, "format": "mp3"}
        sound = self.smallest_with({"type": "input_audio", "input_audio": own})["input_audio"]
        self.assertEqual((base64.b64decode(sound["data"])[:4], sound["format"]), (b"RIFF", "wav"))

    def test_a_duration_is_not_replaced_by_filler(self):
        candidates = Candidates(CHAT.outline(request(prompt_cache_retention="24h")))
        kinds = [piece.kind for piece in candidates.pieces if "retention" in piece.kind]
        self.assertEqual(kinds, ["`prompt_cache_retention`"])

    def test_a_body_of_any_shape_has_an_outline_that_builds_it_again(self):
        rng = random.Random(1)
        for dialect, make in REQUESTS.items():
            for _ in range(15):
                body = make(rng)
                body["tools"] = body["tools"][:2]
                for holder in rng.sample(list(every_object(body)), 12):
                    for name in list(holder)[: rng.randint(1, 4)][-1:]:
                        holder[name] = rng.choice([None, 7, "x", [], [7], [[]], {}, {"a": None}])
                candidates = Candidates(dialect.outline(body))
                self.assertEqual(candidates.build(candidates.everything), body)
                shrunk, _ = run_shrinker(dialect, body, lambda body: SILENT)
                self.assertEqual(shrunk.causes, ())
