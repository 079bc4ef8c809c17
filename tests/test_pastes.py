"""A capture as people save it gives the result of a clean one, or names why it cannot."""

import json
import random
from unittest import TestCase

from llm_handshake import InputError, inspect_capture
from llm_handshake.reporting import render
from llm_handshake.rules.turn.answer import is_silent
from llm_handshake.sources.scanner import pieces_in
from llm_handshake.wire.api import Dialect
from tests import ROOT, pasting
from tests.hostile.replay import as_bytes, healthy
from tests.terminal import TerminalCase
from tests.test_inspect import CHUNK, HEAD, KEY, STREAM, VERDICT, codes, entry, har

PASTES = ROOT / "fixtures" / "pastes"
URL = "https://h/v1/chat/completions"
ROUNDS = 400
OPENING = "data: " + CHUNK % '"delta":{"role":"assistant","content":"Hi"}' + "\n\n"
MIDDLE = "data: " + CHUNK % '"delta":{"content":" there"}' + "\n\n"
CLOSING = "data: " + CHUNK % '"delta":{},"finish_reason":"stop"' + "\n\ndata: [DONE]\n\n"


def samples():
    """A healthy reply of each kind, as its head and its body."""
    kinds = {}
    for reply in healthy().values():
        is_wanted = isinstance(reply.api, Dialect) or reply.api.name in ("embeddings", "models")
        is_whole = reply.answered and not reply.exchange.hung_up
        if is_wanted and is_whole and not any(map(is_silent, reply.turns)):
            kind = reply.api.name, reply.streamed, any(turn.calls for turn in reply.turns)
            head = f"HTTP/1.1 200 OK\r\nContent-Type: {reply.media_type}\r\n\r\n"
            kinds.setdefault(kind, (head, as_bytes(reply).decode()))
    return list(kinds.values())


def pasted(chance, head, body):
    """A copy that has all of the reply's JSON, and the names of what was done to it."""
    rewrite, copy = chance.choice(pasting.REWRITES), chance.choice(pasting.COPIES)
    text = rewrite(body, chance)
    if rewrite in (pasting.as_it_came, pasting.pretty) and chance.random() < 0.5:
        text = head + text
    return copy(text, chance), f"{rewrite.__name__}, {copy.__name__}"


class PropertyTests(TestCase):
    def test_a_whole_copy_has_the_findings_of_the_clean_capture(self):
        chance, every = random.Random(1), samples()
        for _ in range(ROUNDS):
            head, body = chance.choice(every)
            text, steps = pasted(chance, head, body)
            with self.subTest(steps, text=text[:120]):
                (result,) = inspect_capture(text).results
                self.assertEqual((result.status, result.findings), ("pass", ()))
                self.assertFalse(result.fragment)

    def test_a_fault_in_the_json_survives_any_whole_copy(self):
        chance = random.Random(2)
        for _ in range(ROUNDS // 4):
            text, steps = pasted(chance, HEAD.decode(), STREAM.decode())
            with self.subTest(steps):
                self.assertEqual(codes(text), VERDICT)

    def test_a_damaged_copy_is_never_the_servers_failure(self):
        chance, every = random.Random(3), samples()
        for _ in range(ROUNDS):
            text, steps = pasted(chance, *chance.choice(every))
            lose = chance.choice(pasting.LOSSES)
            text = lose(text, chance)
            with self.subTest(f"{steps}, {lose.__name__}", text=text[:80], end=text[-80:]):
                try:
                    results = inspect_capture(text).results
                except InputError:
                    continue
                findings = [finding for result in results for finding in result.findings]
                self.assertEqual([one.code for one in findings if one.severity == "fail"], [])

    def test_an_object_is_found_whatever_its_length(self):
        for length in range(990, 1040):
            value = {"a": "x" * length, "b": [True, -1.5e10, None, "\U0001f600"]}
            (piece,) = pieces_in(f"got {json.dumps(value)} in 2 ms")
            self.assertEqual(piece.value, value)


class ExactnessTests(TestCase):
    def test_framing_is_judged_only_where_the_text_proves_it(self):
        for body, code in (
            (OPENING + "warming up\n\n" + CLOSING, "stream_stray_line"),
            (OPENING[:-1] + MIDDLE + CLOSING, "events_joined"),
            (OPENING + MIDDLE, "finish_reason_missing"),
        ):
            with self.subTest(code):
                exact = HEAD.decode() + body
                self.assertIn(code, codes(exact))
                self.assertEqual(codes(exact.replace("\r\n", "\n")), [])

    def test_what_no_copy_can_cause_needs_no_head(self):
        self.assertEqual(codes(OPENING.rstrip() + MIDDLE[6:] + CLOSING), ["events_joined"])

    def test_a_blank_body_of_the_announced_length_is_the_servers(self):
        head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n"
        self.assertEqual(codes(head + "\n\n"), ["body_empty"])

    def test_a_prompt_does_not_hide_a_fault(self):
        exact = HEAD.decode() + OPENING + MIDDLE[:50] + "\n\n" + CLOSING
        self.assertEqual(codes(f"$ curl -i\n{exact}me@box:~$ "), ["event_not_json"])

    def test_a_missing_start_fails_only_in_an_exact_capture(self):
        for head, status in ((HEAD.decode(), "fail"), ("", "warn")):
            (result,) = inspect_capture(head + MIDDLE + CLOSING).results
            self.assertEqual((result.status, result.findings[0].code), (status, "role_missing"))

    def test_a_fragment_says_so_and_keeps_its_own_faults(self):
        report = inspect_capture(MIDDLE.replace('"index":0,', ""))
        self.assertEqual([one.code for one in report.results[0].findings], ["chunk_index_missing"])
        for form in ("text", "markdown", "html", "json"):
            self.assertIn("It is a fragment", render(report, form))

    def test_a_fragment_does_not_show_that_streaming_works(self):
        capabilities = json.loads(render(inspect_capture(OPENING), "json"))["capabilities"]
        self.assertNotIn("works", [one["verdict"] for one in capabilities.values()])

    def test_who_ended_a_stream_in_a_har_file(self):
        for error, expected in (
            ("net::ERR_ABORTED", set()),
            ("net::ERR_INCOMPLETE_CHUNKED_ENCODING", {"reply_cut"}),
            (None, {"finish_reason_missing", "done_missing", "usage_missing"}),
        ):
            call = entry(URL, OPENING.encode())
            call["response"]["_error"] = error
            self.assertEqual(set(codes(har(call))), expected)

    def test_a_request_that_was_aborted_before_any_event(self):
        call = entry(URL, b": ping\n\n")
        call["response"]["_error"] = "net::ERR_ABORTED"
        with self.assertRaisesRegex(InputError, "before its first whole event"):
            inspect_capture(har(call))

    def test_the_last_chunk_alone(self):
        self.assertEqual(codes(CLOSING.partition("\n")[0]), [])

    def test_whole_replies_in_a_list_in_quotes_or_after_another_command(self):
        head, body = next(one for one in samples() if '"chat.completion"' in one[1])
        for text in (f"[{body}]", f"got {json.dumps(body)}", f"{head}{body}\n$ curl\n{body}"):
            self.assertEqual(codes(text), [])

    def test_two_replies_in_one_paste(self):
        first = OPENING + CLOSING
        second = first.replace('"id":"c"', '"id":"d"')
        for between in ("", "$ curl again\n"):
            results = inspect_capture(first + between + second).results
            self.assertEqual([result.status for result in results], ["pass", "pass"])


class SampleTests(TerminalCase):
    def test_each_healthy_sample_passes(self):
        for path in (PASTES / "healthy").iterdir():
            with self.subTest(path.name):
                if "repr" in path.name:
                    self.assert_refused("llm-handshake watch --base-url", "inspect", path)
                else:
                    self.assertEqual(self.main("inspect", path, "--format", "json"), 0)
                    self.assertEqual(json.loads(self.out)["results"][0]["findings"], [])

    def test_each_error_gets_its_status_its_cause_and_a_command(self):
        expected = {
            "access-log-then-body": (400, "`pattern`", "--probes tool-schemas"),
            "api-error-prefix": (400, "token_field_rejected", "--probes"),
            "curl-body-with-percent": (None, "refused_while_thinking", "--probes tools"),
            "embeddings-traceback": (400, "embeddings_dimensions_rejected", "--probes embed"),
            "label-then-wrapped-error": (500, "vendor_fields_required", "--probes tool-result"),
            "lmstudio-packets": (None, "tool_delta_blank", "watch"),
            "python-traceback": (400, "tools_rejected", "--probes tools,tools-offered"),
            "responses-agent-log": (400, "responses_previous_rejected", "--probes responses"),
            "structured-log": (429, "rate_limited", "--probes"),
            "zed-log-line": (None, "chunk_without_choices", "watch"),
        }
        for path in (PASTES / "errors").iterdir():
            with self.subTest(path.name):
                status, cause, command = expected[path.stem]
                self.main("inspect", path, "--format", "json")
                report = json.loads(self.out)
                (result,) = report["results"]
                self.assertEqual(result["requests"][0]["status"], status)
                self.assertIn(cause, self.out)
                self.assertIn(command, report["next_command"])

    def test_one_unusable_file_among_several_is_skipped(self):
        files = self.write("good", OPENING + CLOSING), self.write("notes", "Dear diary")
        self.assertEqual(self.main("inspect", *files), 0)
        self.assertIn("SKIP  notes: it is not output of curl", self.out)

    def test_a_key_in_the_text_around_an_error_stays_hidden(self):
        error = json.dumps({"error": {"message": f"Bad key {KEY}"}})
        self.write("log", f"curl -H 'Authorization: Bearer {KEY}'\nHTTP 401 {error}")
        self.main("inspect", "log", "--evidence", "--format", "json")
        self.assertRegex(self.out, r"Bad key ?\[redacted]")
        self.assertNotIn(KEY, self.out)
