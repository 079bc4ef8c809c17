"""Replies and errors in logs, and captures that people have stopped or edited."""

import json
from unittest import TestCase

from llm_handshake import InputError, inspect_capture
from llm_handshake.catalogue.symptoms import matches
from llm_handshake.mock.faults import catalogue
from tests.pasting import each_line, payloads, pretty
from tests.test_inspect import CHUNK, HEAD
from tests.test_pastes import CLOSING, MIDDLE, OPENING, samples

ERROR = {"error": {"message": "Unknown role: tool", "type": "invalid_request_error"}}


def found(text):
    (result,) = inspect_capture(text).results
    return [(finding.code, finding.severity) for finding in result.findings]


def call_delta(arguments, **first):
    call = {"index": 0, "function": {"arguments": arguments}}
    if first:
        call |= {"id": "call_1", "type": "function", "function": first | call["function"]}
    return "data: " + CHUNK % f'"delta":{{"tool_calls":[{json.dumps(call)}]}}' + "\n\n"


class HealthyTests(TestCase):
    def assert_all_pass(self, write):
        for _, body in samples():
            with self.subTest(body[:80]):
                (result,) = inspect_capture(write(body)).results
                self.assertEqual((result.findings, result.fragment), ((), False))

    def test_pretty_json_with_a_prefix_on_each_line(self):
        def write(body):
            lines = pretty(body, None).split("\n")
            return "\n".join(f"Jan 02 10:11:{at} box app[8]: {one}" for at, one in enumerate(lines))

        self.assert_all_pass(write)

    def test_log_records_that_have_a_message_and_a_type_or_a_code(self):
        self.assert_all_pass(lambda body: json.dumps({"type": "log", "ts": 1, "message": body}))
        self.assert_all_pass(lambda body: json.dumps({"code": 200, "message": "ok", "got": body}))

    def test_a_body_in_quotes(self):
        self.assert_all_pass(lambda body: f"level=debug body={json.dumps(body)}")
        self.assert_all_pass(lambda body: f">>> reply.text\n{body!r}")

    def test_each_event_logged_twice(self):
        lines = (OPENING + MIDDLE + CLOSING).split("\n")
        self.assertEqual(found("".join(f"recv {line}\nsend {line}\n" for line in lines)), [])

    def test_the_newest_event_first(self):
        self.assert_all_pass(lambda body: "\n10:11\n".join(map(json.dumps, payloads(body)[::-1])))

    def test_a_comment_beside_an_event(self):
        for head in (HEAD.decode(), ""):
            self.assertEqual(found(f"{head}{OPENING.rstrip()}  <-- here\n\n{CLOSING}"), [])

    def test_only_the_last_lines_of_a_stream(self):
        for _, body in samples():
            events = body.split("\n\n")
            for start in range(1, len(events) - 2):
                severities = [severity for _, severity in found("\n\n".join(events[start:]))]
                self.assertNotIn("fail", severities, events[start])


class DoubtTests(TestCase):
    def test_a_capture_that_stops_between_events_never_fails(self):
        for head, body in samples():
            events = body.split("\n\n")[:-1]
            for count in range(1, len(events)):
                report = inspect_capture(head + "\n\n".join(events[:count]) + "\n\n")
                (finding,) = report.results[0].findings
                self.assertEqual(finding.severity, "warn", finding.code)
                self.assertIn("or else the text lacks", finding.seen)
                self.assertIn("may be a fragment", report.remarks[0])

    def test_a_missing_end_fails_if_the_capture_shows_that_the_reply_was_over(self):
        head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
        verbose = each_line(head, lambda line: f"< {line}\r") + "\n"
        for text in (
            f"{head}Content-Length: {len(OPENING)}\r\n\r\n{OPENING}",
            f"{head}Transfer-Encoding: chunked\r\n\r\n{len(OPENING):x}\r\n{OPENING}\r\n0\r\n\r\n",
            f"{verbose}{OPENING}* Connection #0 to host h left intact\n",
        ):
            self.assertIn(("finish_reason_missing", "fail"), found(text), text)

    def test_a_note_between_events_may_stand_for_some(self):
        start = OPENING + call_delta('{"a":', name="f")
        end = CLOSING.replace('"stop"', '"tool_calls"')
        logged = each_line(start + end, lambda line: f"DEBUG got {line}")
        self.assertEqual(found(logged), [("tool_arguments", "fail")])
        self.assertEqual(found(f"{start}you get the idea\n{end}"), [("tool_arguments", "warn")])

    def test_an_id_that_was_blanked_out(self):
        body = next(body for _, body in samples() if "response.output_text.delta" in body)
        item_id = next(event["item_id"] for event in payloads(body) if "item_id" in event)
        self.assertEqual(found(body.replace(item_id, "msg_xxxx", 1)), [])
        changed = found(body.replace(item_id, "msg_2", 1))
        self.assertEqual(set(changed), {("response_item_id_changes", "fail")})


class ErrorTests(TestCase):
    def test_the_status_is_found_with_or_without_an_object(self):
        for text in (
            "BadRequestError: 400 Unknown role: tool\n    at f (a.js:500:1) {\n  status: 400 }",
            "ClientResultException: HTTP 400 (invalid_request_error: )\n\nUnknown role: tool",
            f"statusCode: 400,\nheaders: {{ 'a': 'b' }},\nresponseBody: '{json.dumps(ERROR)}'",
            f"irm : {json.dumps(ERROR)}\nAt line:1\nThe server returned: (400) Bad Request.",
        ):
            with self.subTest(text):
                report = inspect_capture(text)
                self.assertEqual(report.results[0].requests[0].status, 400)
                self.assertIn("suggests tool_history_rejected", report.remarks[-1])

    def test_a_status_in_a_models_words_or_an_ordinary_log_is_no_error(self):
        for text in (
            "{ choices: [ { message: { content: 'Error 404 means not found' } } ] }",
            '{"level": "info", "message": "started"}',
        ):
            self.assertRaises(InputError, inspect_capture, text)

    def test_a_schema_keyword_is_a_cause_unless_the_schema_is_the_servers(self):
        faults = list(catalogue().values())
        for text, is_cause in (
            ("Pattern must start with '^'", True),
            ("Unknown name \"exclusiveMinimum\" at 'parameters'", True),
            ("Invalid name: string does not match pattern '^[a-z]+$'", False),
        ):
            codes = [match.rule.code for match in matches(text, faults)]
            self.assertEqual("part_rejected" in codes, is_cause, text)

    def test_a_known_message_about_another_member_does_not_match(self):
        likely = matches("foo_bar: Extra inputs are not permitted", list(catalogue().values()))
        self.assertNotIn("messages_context_management_rejected", [one.rule.code for one in likely])
