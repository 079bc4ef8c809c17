"""First runs on the limits and refusals that hosted providers are reported to have."""

import itertools
import unittest

from llm_handshake.engine import throttle
from llm_handshake.engine.width import Span, Width
from llm_handshake.mock.messages import EarlyReply
from llm_handshake.reporting import render
from llm_handshake.verdicts.capabilities import capabilities, not_offered
from tests.stand_ins import Bucket, StandIn, Window, all_of, error, limit_of, refusing, still_clock
from tests.support import check, codes, findings, reply, statuses


def run(rule, probes="core", server=None, **settings):
    """The report, the server, and the seconds that the run waited."""
    with still_clock(), StandIn(rule, **server or {}) as stand_in:
        report = check(stand_in.base_url, probes, **settings)
        return report, stand_in, throttle.clock()


def verdicts(report, *names):
    return [capabilities(report)[name].verdict for name in names]


def is_plain(request):
    return not request.body.get("stream")


class WaitingTest(unittest.TestCase):
    def test_a_model_that_starts_within_a_minute_is_waited_for(self):
        for message in ("Deployment is scaled to zero and is scaling up.", "Model is warming up"):
            with self.subTest(message):
                report, _, _ = run(refusing(lambda _: throttle.clock() < 60, message, 503))
                self.assertEqual((codes(report), report.complete), ([], True))

    def test_a_quota_that_no_wait_renews_stops_the_run_at_once(self):
        cases = (
            (429, "余额不足或无可用资源包,请充值。"),
            (429, "Rate limit exceeded: free-models-per-day."),
            (429, "Quota exceeded for metric: requests, limit: 0. Please retry in 45s."),
            (500, "insufficient balance (1008)"),
        )
        for status, message in cases:
            with self.subTest(message):
                report, server, _ = run(refusing(bool, message, status))
                self.assertEqual((codes(report), len(server.posted)), (["quota_exhausted"], 1))

    def test_a_limit_that_passes_is_no_exhausted_quota(self):
        messages = (
            "Limit on tokens per day reached. Please try again in 2.5s.",
            "Your limit is 20 requests per minute, and 1000 per day.",
            "You exceeded your current quota, check your billing. limit: 5. Please retry in 29s.",
        )
        for message in messages:
            with self.subTest(message):
                report, _, _ = run(refusing(lambda _: throttle.clock() < 2, message, 429))
                self.assertEqual(codes(report), [])

    def test_a_short_limit_with_no_stated_wait_does_not_make_the_run_crawl(self):
        for period in (1, 3):
            bucket = Bucket(1, period)

            def silently(request, bucket=bucket):
                try:
                    bucket(request)
                except EarlyReply:
                    raise error("Rate limit exceeded", 429) from None

            with self.subTest(period):
                report, server, seconds = run(silently, "all")
                self.assertEqual((codes(report), report.complete), ([], True))
                self.assertLess(seconds, 2 * period * len(server.answered))

    def test_a_stated_wait_may_free_too_few_tokens(self):
        for most in (3000, 12000):
            window = Window(most, None, lambda body: limit_of(body) or 0, seconds=10)

            def until_the_oldest_expires(wait, window=window):
                seconds = window.spent[0][0] + window.seconds - throttle.clock()
                return "Token rate limit exceeded.", {"retry-after": f"{seconds + 0.001:.3f}"}

            window.say_wait = until_the_oldest_expires
            with self.subTest(most):
                report, _, _ = run(window, "all", {"thinking": 20})
                self.assertEqual((codes(report), report.complete), ([], True))

    def test_a_limit_on_parallel_requests_narrows_the_run_and_does_not_space_it(self):
        limit = throttle.Throttle()
        crowded = reply({"error": {"message": "Please reduce concurrency."}}, {}, 429)
        with still_clock():
            limit.note_start()
            limit.note_throttled(crowded, limit.note_start(), in_parallel=True)
            self.assertEqual(limit.seconds_to_wait(), 1)
        for is_stated, stays_narrow in ((True, True), (False, False)):
            width = Width(16, is_given=False)
            width.note_throttled(1, is_stated)
            for second in range(30):
                width.observe(Span(second, second + 1), 10)
            self.assertEqual(width.requests == 1, stays_narrow)

    def test_one_gateway_error_is_not_shown_as_a_stop(self):
        counter = itertools.count(1)
        report, _, _ = run(refusing(lambda _: next(counter) == 2, "No.", 504), concurrency=1)
        self.assertIn("answered later requests", findings(report)[0].hint)
        self.assertIn("FAIL  server_unavailable", render(report, "text"))
        self.assertNotIn("Stopped", render(report, "html"))
        report, _, _ = run(refusing(bool, "No.", 504))
        self.assertIn("STOP  server_unavailable", render(report, "text"))


class StreamOnlyTest(unittest.TestCase):
    def test_a_model_that_only_streams_is_checked_in_full(self):
        rule = refusing(is_plain, "This model only support stream mode.")
        for probes in ("app", "all"):
            report, _, _ = run(rule, probes, {"thinking": 20})
            self.assertEqual(codes(report), ["stream_required"])
            found = verdicts(report, "chat", "streaming", "tool-loop", "system-messages")
            self.assertEqual(found, ["limited", "works", "limited", "works"])

    def test_thinking_that_needs_a_stream_does_not_count_against_streams(self):
        def thinks_unstreamed(request):
            return is_plain(request) and request.body.get("enable_thinking") is not False

        rule = refusing(thinks_unstreamed, "enable_thinking must be false for non-streaming calls")
        probes = "chat,stream,token-limit,token-limit-other,effort"
        report, _, _ = run(rule, probes, {"thinking": 20})
        self.assertEqual(set(codes(report)), {"refused_while_thinking"})
        self.assertEqual(verdicts(report, "chat", "streaming"), ["limited", "works"])


class CauseTest(unittest.TestCase):
    NO_TOOLS = "Tool calling is not supported for this model"

    def test_an_error_for_a_tiny_limit_does_not_cost_the_token_counts(self):
        message = "Could not finish the message because model output limit was reached."
        for least in (10, 100):
            rule = refusing(lambda request, least=least: limit_of(request.body) < least, message)
            report, _, _ = run(rule, "app", {"thinking": 20})
            self.assertEqual(verdicts(report, "tool-loop", "history"), ["works"] * 2, least)

    def test_a_limit_that_was_raised_is_not_blamed_for_the_next_refusal(self):
        too_few = refusing(lambda one: limit_of(one.body) < 16, "max_tokens must be at least 16")
        no_tools = refusing(lambda one: "tools" in one.body, self.NO_TOOLS)
        report, _, _ = run(all_of(too_few, no_tools), "app")
        self.assertEqual(set(codes(report)), {"small_limit_rejected", "tools_rejected"})

    def test_core_says_that_a_model_has_no_tools(self):
        report, _, _ = run(refusing(lambda one: "tools" in one.body, self.NO_TOOLS))
        self.assertEqual(codes(report), ["tools_rejected"])
        self.assertEqual(verdicts(report, "tool-calls"), ["breaks"])

    def test_a_member_may_be_named_in_camel_case(self):
        rule = refusing(lambda one: "top_p" in one.body, "Argument not supported: topP")
        report, _, _ = run(rule, "chat,sampling")
        (finding,) = findings(report)
        self.assertEqual((finding.code, finding.path), ("sampling_rejected", "top_p"))

    def test_missing_reasoning_has_the_workaround_that_keeps_thinking_on(self):
        def lacks_reasoning(request):
            calls = [one for one in request.body["messages"] if one.get("tool_calls")]
            is_missing = any("reasoning_content" not in one for one in calls)
            return is_missing and "thinking" not in request.body

        message = "thinking is enabled but reasoning_content is missing in assistant message"
        report, _, _ = run(refusing(lacks_reasoning, message), "app", {"thinking": 20})
        self.assertIn("Append the assistant message", capabilities(report)["tool-loop"].condition)

    def test_a_switch_search_that_failed_is_not_repeated_for_the_same_error(self):
        rule = refusing(lambda one: "response_format" in one.body, "Not in thinking mode.")
        _, server, _ = run(rule, "chat,json,json-object", {"thinking": 20}, concurrency=1)
        self.assertEqual(sum("enable_thinking" in body for body in server.posted), 1)

    def test_an_unlisted_model_is_a_setup_problem_only_until_it_answers(self):
        for probes, cause in (("models", "setup"), ("core", "server")):
            report, _, _ = run(None, probes, {"faults": ["model-not-listed"]})
            self.assertEqual([finding.cause for finding in findings(report)], [cause])

    def test_tagged_reasoning_fails_and_has_a_workaround(self):
        report, _, _ = run(None, "chat", {"faults": ["think-block-in-content"]})
        self.assertEqual(statuses(report), {"chat": "fail"})
        self.assertEqual(verdicts(report, "chat"), ["limited"])

    def test_a_stream_that_we_leave_early_does_not_make_a_fault_worse(self):
        for probes in ("stream", "stream,hang-up"):
            report, _, _ = run(None, probes, {"faults": ["stream-object-missing"]})
            self.assertEqual(verdicts(report, "streaming"), ["limited"], probes)

    def test_an_api_whose_route_is_unknown_with_status_200_is_not_offered(self):
        def rule(request):
            if request.route == "/messages":
                raise error("Unexpected endpoint or method. (POST /v1/messages)", 200)

        report, _, _ = run(rule, "chat,messages-text")
        self.assertEqual(not_offered(report), ["messages"])
