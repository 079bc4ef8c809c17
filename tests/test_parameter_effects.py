"""Stop, small limits, logprobs, dimensions and delivery: each fault beside its look-alikes."""

import unittest

from llm_handshake.apis.embeddings import comparisons as embeddings
from llm_handshake.http.exchange import Stall
from llm_handshake.rules.http import delivery
from llm_handshake.rules.turn import limits, logprobs, stop
from tests.support import reply

SENTENCE = "The quick brown fox jumps over the lazy dog."


def limit_findings(text, asked, finish="stop", usage=None, api="chat", **members):
    choice = {"message": {"content": text}, "finish_reason": finish, **members}
    answered = reply({"choices": [choice], "usage": usage}, asked, api=api)
    return [*limits.check(answered), *stop.check(answered), *logprobs.check(answered)]


def verdicts(found):
    return [(finding.code, finding.severity) for finding in found]


class StopTests(unittest.TestCase):
    def judge(self, text, prompt=SENTENCE):
        asked = {"messages": [{"role": "user", "content": prompt}], "stop": ["fox jumps"]}
        return verdicts(limit_findings(text, asked))

    def test_a_deleted_sequence_fails(self):
        for text in ("The quick brown  over the lazy dog.", "Sure: a quick brown  over it"):
            self.assertEqual(self.judge(text), [("stop_deleted", "fail")])

    def test_what_a_model_can_write_is_not_the_servers_fault(self):
        for text in ("The quick brown ", "The quick brown over the lazy dog.", "The  quick dog."):
            self.assertEqual(self.judge(text), [], text)

    def test_a_hole_that_the_prompt_has_too(self):
        hole = "The quick brown  over the lazy dog."
        self.assertEqual(self.judge(hole, f"{SENTENCE} Now repeat: {hole}"), [])


class SmallLimitTests(unittest.TestCase):
    def judge(self, made, api="chat"):
        usage = {"prompt_tokens": 9, "completion_tokens": made}
        return verdicts(limit_findings("word " * made, {"max_tokens": 1}, "length", usage, api))

    def test_a_limit_raised_to_16_warns(self):
        self.assertEqual(self.judge(16), [("small_limit_raised", "warn")])

    def test_an_ignored_limit_still_fails(self):
        self.assertEqual(self.judge(100), [("token_limit_ignored", "fail")])
        self.assertEqual(self.judge(16, "completions"), [("token_limit_ignored", "fail")])

    def test_the_end_token_may_be_the_last_that_a_tiny_limit_allows(self):
        def judge(text, limit):
            usage = {"prompt_tokens": 9, "completion_tokens": limit}
            return verdicts(limit_findings(text, {"max_tokens": limit}, "stop", usage))

        self.assertEqual(judge("", 1), [])
        self.assertEqual(judge("Yes", 2), [])
        self.assertEqual(judge("Once upon a", 3), [("truncation_unreported", "fail")])


class TopLogprobsTests(unittest.TestCase):
    def judge(self, **alternatives):
        top = [{"token": token, "logprob": score} for token, score in alternatives.items()]
        entry = {"token": "Hi", "logprob": alternatives["Hi"], "top_logprobs": top}
        asked = {"logprobs": True, "top_logprobs": len(top)}
        found = limit_findings("Hi", asked, logprobs={"content": [entry]})
        return [(finding.code, finding.severity, finding.seen) for finding in found]

    def test_the_sampled_token_before_a_likelier_one(self):
        expected = [("top_logprobs_unsorted", "warn", "the sampled token first")]
        self.assertEqual(self.judge(Hi=-2.3, Hello=-0.2), expected)

    def test_another_order(self):
        expected = [("top_logprobs_unsorted", "warn", "another order")]
        self.assertEqual(self.judge(Hi=-0.2, Hey=-5.0, Hello=-3.0), expected)

    def test_sorted_lists_and_ties(self):
        self.assertEqual(self.judge(Hello=-0.2, Hi=-2.3, a=-9999.0, b=-9999.0), [])
        self.assertEqual(self.judge(Hi=-1.00001, Hello=-1.0), [])


class DimensionsTests(unittest.TestCase):
    def judge(self, short, full=(0.3, -0.4, 0.5, 0.7)):
        def embedded(vector, **asked):
            body = {"data": [{"index": 0, "embedding": list(vector)}]}
            return reply(body, {"input": "a", **asked}, api="embeddings")

        return verdicts(embeddings.check_shortened(embedded(short, dimensions=2), embedded(full)))

    def test_an_unrelated_vector_only_warns(self):
        self.assertEqual(self.judge([0.8, 0.6]), [("dimensions_unrelated", "warn")])

    def test_the_start_of_the_full_vector_at_any_scale(self):
        self.assertEqual(self.judge([0.6, -0.8]), [])
        self.assertEqual(self.judge([0.3, -0.4]), [])

    def test_nothing_to_compare(self):
        self.assertEqual(self.judge([0.8, 0.6, 0.0, 0.0]), [])
        self.assertEqual(self.judge([0.8, 0.6], full=[0.0, 0.0, 1.0]), [])


class BurstTests(unittest.TestCase):
    def stream(self, arrivals, stalls):
        """48 deltas, in equal bursts at these times."""
        stream = reply([{"choices": [{"delta": {"content": "a"}}]}])
        stream.delta_times = [at for at in arrivals for _ in range(48 // len(arrivals))]
        stream.exchange.stalls = tuple(Stall(*stall) for stall in stalls)
        return stream

    def judge(self, *arrivals, stalls=()):
        short = self.stream([0.01], ())
        short.exchange.duration = 0.01
        findings = delivery.check_buffering(self.stream(arrivals, stalls), short, short)
        return [finding.code for finding in findings]

    def test_a_backlog_after_our_own_stall_is_not_buffering(self):
        self.assertEqual(self.judge(0.9, stalls=[(0.0, 0.89)]), [])
        self.assertEqual(self.judge(0.9, stalls=[(0.0, 0.4), (0.42, 0.89)]), [])
        self.assertEqual(self.judge(0.42, stalls=[(0.0, 0.3)]), [])
        self.assertEqual(self.judge(0.01, 0.9, stalls=[(0.02, 0.89)]), [])

    def test_a_stall_excuses_only_its_own_part_of_a_wait(self):
        for stall in ((0.0, 0.3), (0.7, 0.9), (1.0, 2.0)):
            self.assertEqual(self.judge(0.9, stalls=[stall]), ["stream_buffered"], stall)
            self.assertEqual(self.judge(0.01, 0.9, stalls=[stall]), ["stream_buffered"], stall)

    def test_a_busy_client_is_not_a_buffering_server(self):
        for arrivals in ((0.01, 0.121), (0.01, 0.35), (0.01, 0.12, 0.23)):
            self.assertEqual(self.judge(*arrivals), [], arrivals)

    def test_a_proxy_that_holds_the_stream(self):
        for arrivals in ((0.36, 0.62, 0.89), (0.8, 1.6)):
            self.assertEqual(self.judge(*arrivals), ["stream_buffered"], arrivals)
