"""Messages: the group of probes, a server that has nothing else, and what the contract allows."""

import json
import random
import unittest
from unittest.mock import patch

from llm_handshake import InputError, build_plan, reporting, run_checks
from llm_handshake.bench import build_bench_plan, compare_benches, run_bench
from llm_handshake.dialects.messages.api import MESSAGES
from llm_handshake.engine.judge import judge
from llm_handshake.engine.shrinking.trials import ACCEPTED
from llm_handshake.http.request import request_headers
from llm_handshake.mock import MockServer, faults
from llm_handshake.mock.anthropic.request import MEMBERS, read_task, signature_of
from llm_handshake.mock.messages import EarlyReply, Request, refusal
from llm_handshake.report.model import Usage
from llm_handshake.verdicts.capabilities import capabilities, not_offered
from tests.planted_refusals import SILENT, run_shrinker
from tests.support import check, codes, config_for, findings, reply, statuses
from tests.test_dialects import damaged

URL = "http://localhost/v1"
CLOCK = {"name": "clock", "input_schema": {"type": "object"}}
ASKED = {"model": "m", "max_tokens": 500, "messages": [{"role": "user", "content": "Hi"}]}
TEXT = {"type": "text", "text": "Hello."}
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": signature_of("Hm.")}
CALL = {"type": "tool_use", "id": "toolu_1", "name": "clock", "input": {}}


def message(*content, **members):
    usage = {"input_tokens": 9, "output_tokens": 5}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    return {**head, "content": list(content), "stop_reason": "end_turn", **members}


def block_events(index, started, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": started},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def stream_events():
    signature = {"type": "signature_delta", "signature": "c2ln"}
    ending = {"delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 20}}
    return [
        {"type": "message_start", "message": message(stop_reason=None)},
        *block_events(0, {"type": "thinking", "thinking": ""}, signature),
        *block_events(1, {**TEXT, "text": ""}, {"type": "text_delta", "text": "Hello."}),
        *block_events(2, CALL, {"type": "input_json_delta", "partial_json": ""}),
        {"type": "message_delta", **ending},
        {"type": "message_stop"},
    ]


def plain(body, status=200, **asked):
    return reply(body, ASKED | asked, status, api="messages")


def streamed(events, names=None):
    names = names or [event["type"] for event in events]
    frames = (f"event: {n}\ndata: {json.dumps(e)}\n\n" for n, e in zip(names, events, strict=True))
    asked = {**ASKED, "stream": True, "tools": [CLOCK]}
    headers = {"content-type": "text/event-stream"}
    return reply("".join(frames).encode(), asked, headers=headers, api="messages")


def blamed(judged_reply):
    return [finding.code for finding in judge(judged_reply) if finding.cause == "server"]


class AllowedTests(unittest.TestCase):
    def test_plain_replies_that_the_contract_allows(self):
        for body in (
            message(THOUGHT, TEXT),
            message({**THOUGHT, "thinking": ""}, TEXT),
            message({"type": "redacted_thinking", "data": "b3BhcXVl"}, TEXT),
            message({"type": "a_new_block"}, TEXT),
            message(TEXT, stop_reason="pause_turn"),
            message(TEXT, stop_reason="model_context_window_exceeded"),
            message(stop_reason="refusal"),
        ):
            with self.subTest(body):
                self.assertEqual(blamed(plain(body)), [])

    def test_a_stream_builds_the_blocks_that_an_agent_sends_back(self):
        read = streamed(stream_events())
        self.assertEqual(judge(read), [])
        thought = {"type": "thinking", "thinking": "", "signature": "c2ln"}
        self.assertEqual(MESSAGES.as_message(read).verbatim, (thought, TEXT, CALL))

    def test_the_prompt_is_the_sum_of_three_counts(self):
        cache = {"cache_creation_input_tokens": 30, "cache_read_input_tokens": 400}
        read = plain(message(TEXT, usage={"input_tokens": 0, "output_tokens": 5, **cache}))
        self.assertEqual((read.usage, judge(read)), (Usage(430, 5, 400), []))

    def test_later_counts_replace_earlier_ones(self):
        events = stream_events()
        self.assertEqual(streamed(events).usage, Usage(9, 20))
        events[-2]["usage"] |= {"input_tokens": 12, "cache_read_input_tokens": None}
        self.assertEqual(streamed(events).usage, Usage(12, 20))

    def test_markup_that_a_model_began_under_tool_choice_none(self):
        begun = message({"type": "text", "text": '<invoke name="clock">'}, stop_reason="max_tokens")
        read = plain(begun, max_tokens=5, tools=[CLOCK], tool_choice={"type": "none"})
        self.assertEqual(blamed(read), [])


class DamageTests(unittest.TestCase):
    def test_no_event_but_a_delta_can_be_lost_or_doubled_unnoticed(self):
        whole = stream_events()
        for place, event in enumerate(whole):
            if event["type"] == "content_block_delta":
                continue
            with self.subTest(place):
                self.assertTrue(blamed(streamed(whole[:place] + whole[place + 1 :])))
                if event["type"] != "message_delta":  # there may be several
                    self.assertTrue(blamed(streamed(whole[: place + 1] + whole[place:])))

    def test_any_reply_can_be_judged(self):
        chance = random.Random(3)
        names = [event["type"] for event in stream_events()]
        for _ in range(400):
            body = json.dumps(damaged(message(THOUGHT, TEXT, CALL), chance)).encode()
            events = [damaged(event, chance) for event in stream_events()]
            for read in (plain(body), streamed(events, names)):
                for finding in judge(read):
                    self.assertNotIn("Hello", finding.seen)
                MESSAGES.as_message(read)

    def test_a_chat_completion_on_this_route_is_one_finding(self):
        self.assertEqual(blamed(plain({"choices": []})), ["messages_content_missing"])
        chunks = reply([{"choices": []}, "[DONE]"], ASKED | {"stream": True}, api="messages")
        self.assertEqual(blamed(chunks), ["messages_content_missing"])

    def test_a_refused_limit_is_not_blamed_on_the_choice_of_field(self):
        error = {"type": "invalid_request_error", "message": "max_tokens: 500 > 100"}
        (finding,) = judge(plain({"type": "error", "error": error}, 400))
        self.assertEqual((finding.code, finding.path), ("request_rejected", "max_tokens"))


class GroupTests(unittest.TestCase):
    def test_it_is_a_small_part_of_all(self):
        group = build_plan(config_for(URL, ["messages"]))
        self.assertLessEqual(group.requests, 14)
        everything = {probe.name for probe in build_plan(config_for(URL, ["all"])).probes}
        self.assertLessEqual({probe.name for probe in group.probes}, everything)

    def test_the_healthy_mock_passes_every_probe(self):
        with MockServer() as mock:
            report = check(mock.base_url, ["messages", "messages-extended"], api_key="k")
        self.assertEqual(set(statuses(report).values()), {"pass"})
        self.assertEqual(report.adaptations, ())  # the thinking that one probe asks for is no habit

    def test_a_model_that_thinks_long_only_when_asked_still_has_its_replay_tested(self):
        with (
            patch("llm_handshake.mock.anthropic.endpoints.ASKED_THINKING", 400),
            MockServer(["messages-thinking-replay-rejected"]) as mock,
        ):
            report = check(mock.base_url, "messages-thinking")
        self.assertEqual(codes(report), ["messages_thinking_replay_rejected"])

    def test_null_content_at_a_tiny_limit_does_not_break_the_tool_loop(self):
        with MockServer(["messages-cut-content-null"]) as mock:
            verdicts = capabilities(check(mock.base_url, "messages"))
        self.assertEqual(verdicts["messages.tool-loop"].verdict, "works")
        self.assertEqual(verdicts["messages.token-limit"].verdict, "limited")

    def test_an_absent_api_costs_one_request(self):
        with MockServer(["messages-route-absent"]) as mock:
            report = check(mock.base_url, ["chat", "messages"])
        self.assertEqual((codes(report), len(mock.requests)), (["messages_absent"], 2))
        self.assertEqual(len({result.reason for result in report.results[1:]}), 1)
        self.assertEqual(not_offered(report), ["messages"])
        self.assertEqual(set(capabilities(report)), {"chat", "usage"})


class HeaderTests(unittest.TestCase):
    def sent(self, probe, **settings):
        config = config_for(URL, [probe], **settings)
        request = build_plan(config).planned[-1].request
        return request_headers(config, request), json.loads(request.body)

    def key_headers(self, probe, **settings):
        return self.sent(probe, **settings)[0].keys() & {"Authorization", "x-api-key"}

    def test_two_probes_send_each_key_header_alone(self):
        self.assertEqual(self.key_headers("messages-text"), {"Authorization", "x-api-key"})
        self.assertEqual(self.key_headers("messages-bearer"), {"Authorization"})
        self.assertEqual(self.key_headers("messages-x-api-key"), {"x-api-key"})

    def test_the_users_key_header_wins(self):
        chosen = self.key_headers("messages-x-api-key", auth_header="Authorization")
        self.assertEqual(chosen, {"Authorization"})

    def test_the_new_version_gets_no_temperature(self):
        self.assertEqual(self.sent("messages-text")[1]["temperature"], 0)
        for headers, body in (
            self.sent("messages-bearer"),
            self.sent("messages-text", headers={"anthropic-version": "2026-10-21"}),
        ):
            self.assertEqual(headers["anthropic-version"], "2026-10-21")
            self.assertNotIn("temperature", body)

    def test_a_wrong_key_is_not_blamed_on_its_header(self):
        with MockServer(api_key="right") as mock:
            report = check(mock.base_url, ["messages-bearer"], api_key="wrong")
        self.assertEqual(codes(report), ["key_rejected"])


class OnlyMessages(MockServer):
    def respond(self, request):
        if request.route.startswith("/messages"):
            return super().respond(request)
        if request.route != "/models":
            raise refusal("Not found", 404)
        listing = super().respond(request)
        entry = {"type": "model", "id": "mock-chat", "created_at": "2025-01-01T00:00:00Z"}
        listing.body = {"data": [entry], "has_more": False}
        return listing


class OnlyMessagesTests(unittest.TestCase):
    def test_all_goes_on_without_chat(self):
        with OnlyMessages() as mock:
            report = check(mock.base_url, ["all"])
        found = statuses(report)
        self.assertEqual([name for name, status in found.items() if status == "fail"], [])
        self.assertEqual((found["models"], found["chat"]), ("pass", "skip"))
        self.assertEqual({found[name] for name in found if name.startswith("messages")}, {"pass"})
        self.assertTrue(report.complete)
        self.assertEqual(reporting.gate(report), 0)
        self.assertEqual([r.route for r in mock.requests].count("/chat/completions"), 1)

    def test_a_wrong_base_url_still_stops_the_run(self):
        with MockServer() as mock:
            report = run_checks(config_for(mock.base_url.removesuffix("/v1"), ["all"]))
        self.assertFalse(report.complete)
        self.assertEqual(set(codes(report)), {"route_not_found"})
        self.assertEqual(len(mock.requests), 3)


class OtherCommandTests(unittest.TestCase):
    def test_a_fault_is_blamed_on_the_gateway_or_its_upstream(self):
        shared = "messages-stream-id-missing"
        with MockServer([shared]) as upstream, MockServer([shared, "messages-stop-missing"]) as own:
            report = check(own.base_url, ["messages-stream"], upstream_url=upstream.base_url)
        origins = {finding.code: finding.origin for finding in findings(report)}
        expected = {"messages_member_missing": "upstream", "messages_stop_missing": "gateway"}
        self.assertEqual(origins, expected)

    def test_bench_measures_each_dialect(self):
        reports = {}
        with MockServer() as mock:
            for api in ("responses", "messages"):
                reports[api] = run_bench(config_for(mock.base_url, ["core"]), 2, 1, api=api)
        routes = [request.route for request in mock.requests]
        self.assertEqual(routes, [faults.RESPONSES] * 3 + [faults.MESSAGES] * 3)
        for report in reports.values():
            samples = [(sample.error, sample.output_tokens) for sample in report.samples]
            self.assertEqual(samples, [("", 128)] * 2)
        with self.assertRaisesRegex(InputError, "--api"):
            compare_benches(*reports.values())
        with self.assertRaisesRegex(InputError, "chat, responses, messages"):
            build_bench_plan(config_for(URL, ["core"]), api="gemini")


def agent_request():
    cached = {"cache_control": {"type": "ephemeral"}}
    pattern = {"type": "object", "properties": {"q": {"type": "string", "maxLength": 5000}}}
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": [TEXT], "is_error": False}
    return {
        "model": "mock-chat",
        "max_tokens": 32000,
        "system": [{"type": "text", "text": "Be SECRET."}, {**TEXT, **cached}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "A SECRET plan"}, TEXT]},
            {"role": "system", "content": "A SECRET hook"},
            {"role": "assistant", "content": [THOUGHT, {**CALL, "input": {"a": "SECRET"}}]},
            {"role": "user", "content": [result]},
        ],
        "tools": [CLOCK, {"name": "find", "description": "SECRET", "input_schema": pattern}],
        "thinking": {"type": "enabled", "budget_tokens": 2000},
        "metadata": {"user_id": "SECRET"},
    }


def is_valid(body):
    """As the strict mock sees it."""
    request = Request("POST", "/v1/messages", {"anthropic-version": "2023-06-01"}, b"")
    request.body = body
    try:
        read_task(request, MEMBERS)
    except EarlyReply:
        return False
    return True


class ShrinkingTests(unittest.TestCase):
    def test_the_cause_is_named_through_valid_requests(self):
        for planted, words in (
            ('"maxLength"', "maxLength"),
            ('"role": "system"', "a system message"),
            ('"cache_control"', "cache_control"),
            ('"is_error"', "is_error"),
            ('"signature"', "thinking"),
            ('"budget_tokens"', "`thinking`"),
        ):

            def server(body, planted=planted):
                return SILENT if planted in json.dumps(body) else ACCEPTED

            with self.subTest(planted):
                shrunk, sent = run_shrinker(MESSAGES, agent_request(), server)
                (cause,) = shrunk.causes
                self.assertIn(words, cause.what)
                self.assertEqual([body for body in sent if not is_valid(body)], [])
                self.assertNotIn("SECRET", json.dumps(cause.masked or cause.minimal))
