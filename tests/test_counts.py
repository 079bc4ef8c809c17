"""Token counts: how they are read, and what they do and do not prove."""

import random
import unittest

from llm_handshake.apis.media.api import MEDIA
from llm_handshake.engine.judge import judge
from llm_handshake.http.exchange import Exchange, Request
from llm_handshake.mock import MockServer, faults
from llm_handshake.report.model import Usage
from llm_handshake.rules.turn.consistency import check_agreement
from llm_handshake.wire.reply import Reply
from llm_handshake.wire.usage import PROMPT_AND_COMPLETION, read_usage
from tests.support import check, codes, findings, reply

HEAD = {"id": "c1", "created": 1780000000, "model": "m"}


def counts(prompt, completion, total=None, **details):
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion if total is None else total,
        "prompt_tokens_details": details,
    }


def completion(usage, text="Hello.", messages=()):
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    body = {**HEAD, "object": "chat.completion", "choices": [choice], "usage": usage}
    return reply(body, {"messages": list(messages)} if messages else None)


def stream(pieces, *usages):
    head = {**HEAD, "id": "c2", "object": "chat.completion.chunk"}
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in pieces)]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
    events = [{**head, "choices": [choice]} for choice in choices]
    events += [{**head, "choices": [], "usage": usage} for usage in usages]
    return reply([*events, "[DONE]"])


def verdicts(judged):
    return {finding.code: finding.severity for finding in judge(judged)}


def words(role, number, after=""):
    return {"role": role, "content": "word " * number + after}


def custom_fault(stage, edit):
    return faults.Fault("custom", "", "", stage, faults.CHAT, frozenset(), (), edit)


class ReadingTests(unittest.TestCase):
    def test_each_api_is_read_by_its_own_names(self):
        both = {"prompt_tokens": 9, "completion_tokens": 3, "input_tokens": 5, "output_tokens": 2}
        expected = {
            "chat": Usage(9, 3),
            "completions": Usage(9, 3),
            "responses": Usage(5, 2),
            "embeddings": Usage(9, 0),
        }
        for api, usage in expected.items():
            self.assertEqual(reply({"usage": both}, api=api).usage, usage, api)
        image = Reply(Exchange(Request("POST", "/images/generations")), MEDIA)
        self.assertEqual(image.usage_names, ("input_tokens", "output_tokens"))

    def test_chat_with_only_another_apis_names_has_no_usage(self):
        self.assertIsNone(reply({"usage": {"input_tokens": 5, "output_tokens": 2}}).usage)

    def test_a_part_is_added_only_when_the_numbers_show_that_it_was_left_out(self):
        cases = [
            (counts(100, 5, cached_tokens=90), Usage(100, 5, 90)),
            (counts(10, 5, cached_tokens=90), Usage(100, 5, 90)),
            (counts(60, 5, total=105, cached_tokens=40), Usage(100, 5, 40)),
            (counts(11, 15, total=401, audio_tokens=375, cached_tokens=9), Usage(386, 15, 9)),
        ]
        for sent, usage in cases:
            self.assertEqual(read_usage(sent, PROMPT_AND_COMPLETION), usage, sent)

    def test_no_token_is_lost_and_no_part_exceeds_its_whole(self):
        chance = random.Random(1)
        for _ in range(500):
            prompt, made, total, cached, audio, thought = (chance.randint(1, 30) for _ in range(6))
            sent = counts(prompt, made, total, cached_tokens=cached, audio_tokens=audio)
            sent["completion_tokens_details"] = {"reasoning_tokens": thought}
            usage = read_usage(sent, PROMPT_AND_COMPLETION)
            everything = usage.input_tokens + usage.output_tokens
            self.assertGreaterEqual(everything, max(total, prompt + made), sent)
            self.assertLessEqual(usage.cached_tokens, usage.input_tokens, sent)
            self.assertLessEqual(usage.reasoning_tokens, usage.output_tokens, sent)


class SumTests(unittest.TestCase):
    def test_a_total_with_hidden_thinking_warns_and_says_so(self):
        [finding] = judge(completion(counts(35, 12, total=109)))
        self.assertEqual((finding.code, finding.severity), ("usage_total_wrong", "warn"))
        self.assertEqual(finding.seen, "109, of which 62 may be hidden reasoning")
        self.assertIn("reasoning_tokens", finding.hint)

    def test_other_wrong_totals_are_not_put_down_to_thinking(self):
        for usage in (counts(35, 12, total=1), counts(11, 15, total=401, audio_tokens=375)):
            [finding] = [f for f in judge(completion(usage)) if f.code == "usage_total_wrong"]
            self.assertNotIn("reasoning", finding.seen + finding.hint)

    def test_repeated_usage_warns(self):
        twice = stream(["Hello."], counts(9, 2), counts(9, 2))
        self.assertEqual(verdicts(twice), {"usage_repeated": "warn"})


class LostInputTests(unittest.TestCase):
    def test_a_cut_prompt_fails_also_when_it_was_cached(self):
        cut = completion(counts(4096, 2, cached_tokens=4095), messages=[words("user", 8000)])
        self.assertEqual(verdicts(cut), {"prompt_truncated": "fail"})

    def test_cached_tokens_left_out_of_the_count_are_not_a_cut_prompt(self):
        whole = completion(counts(800, 2, cached_tokens=7300), messages=[words("user", 8000)])
        self.assertEqual(verdicts(whole), {"usage_detail_exceeds": "warn"})

    def test_a_template_may_remove_earlier_thinking_but_not_earlier_answers(self):
        thought = [words("assistant", 600, "</think> Yes."), words("user", 10)]
        self.assertEqual(verdicts(completion(counts(30, 2), messages=thought)), {})
        said = [words("assistant", 600), words("user", 10)]
        self.assertIn("usage_implausible", verdicts(completion(counts(30, 2), messages=said)))

    def test_a_low_count_in_one_exchange_is_a_cut_only_if_a_cache_cannot_explain_it(self):
        cut, either = {"prompt_truncated": "fail"}, {"usage_implausible": "warn"}
        for usage, expected in (
            (counts(1, 2), either),
            (counts(700, 2, cached_tokens=0), either),
            (counts(5000, 2, cached_tokens=3000), either),
            (counts(3000, 2, cached_tokens=100), cut),
            (counts(2050, 2), cut),
            (counts(4095, 2), cut),
        ):
            reply = completion(usage, messages=[words("user", 8000)])
            self.assertEqual(verdicts(reply), expected, usage)

    def test_zeros_under_other_names_do_not_hide_a_dropped_message(self):
        def drop_system(body, request):
            body["messages"] = [m for m in body["messages"] if m["role"] != "system"]

        zeros = faults.lookup("usage-with-zeros-of-other-api")
        with MockServer([zeros, custom_fault("request", drop_system)]) as mock:
            self.assertEqual(codes(check(mock.base_url, "system")), ["system_message_dropped"])

    def test_counts_that_disagree_prove_no_loss(self):
        def count_last_message(body, request):
            estimate = len(str(request.body["messages"][-1]["content"]))
            body["usage"] = counts(3 * estimate, body["usage"]["completion_tokens"])

        with MockServer([custom_fault("body", count_last_message)]) as mock:
            unaware = check(mock.base_url, "turns,developer")
            aware = check(mock.base_url, "turns,developer,consistency")
        self.assertCountEqual(codes(unaware), ["history_dropped", "system_message_dropped"])
        expected = ["input_unproven", "input_unproven", "usage_differs_when_streamed"]
        self.assertCountEqual(codes(aware), expected)
        for finding in findings(aware):
            self.assertNotEqual(finding.severity, "fail")

    def test_a_wrong_output_count_does_not_excuse_a_loss(self):
        def drop_history(body, request):
            body["messages"] = body["messages"][-1:]

        doubled = faults.lookup("stream-completion-tokens-doubled")
        with MockServer([doubled, custom_fault("request", drop_history)]) as mock:
            report = check(mock.base_url, "turns,consistency")
        self.assertCountEqual(codes(report), ["history_dropped", "usage_differs_when_streamed"])


class DoubledCountTests(unittest.TestCase):
    TEXT = "Hello! How can I help you today?"
    OTHER = ["Hi", " there", ",", " how", " are", " you", " doing", "?"]

    def paths(self, pieces, made):
        plain = completion(counts(9, 10), self.TEXT)
        found = check_agreement(plain, stream(pieces, counts(9, made)), plain)
        return [finding.path for finding in found]

    def test_the_same_text_counted_twice(self):
        self.assertEqual(self.paths([self.TEXT], 20), ["usage.completion_tokens"])

    def test_another_text_with_two_tokens_for_each_delta(self):
        self.assertEqual(self.paths(self.OTHER, 18), ["usage.completion_tokens"])

    def test_what_an_honest_server_may_count(self):
        cases = {
            "an end token more": ([self.TEXT], 11),
            "a longer answer": (self.OTHER * 3, 25),
            "two tokens in each delta": (["Hi there", " to you", " my good"] * 2, 13),
            "costly words": (["Hola", " señor Ybarra-Quiñones"], 18),
            "unlisted thinking": ([self.TEXT], 300),
        }
        for name, (pieces, made) in cases.items():
            self.assertEqual(self.paths(pieces, made), [], name)
