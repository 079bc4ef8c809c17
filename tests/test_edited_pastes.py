"""Replies as bug reports have them: shortened, masked, annotated, repeated or mixed."""

import json
import re
from unittest import TestCase

from llm_handshake import InputError, inspect_capture
from tests.pasting import each_line, payloads, pretty
from tests.test_inspect import CHUNK, HEAD
from tests.test_pasted_logs import call_delta, found
from tests.test_pastes import CLOSING, MIDDLE, OPENING, samples

STREAM = OPENING + MIDDLE + CLOSING
BROKEN_CALL = OPENING + call_delta('{"a":', name="f") + CLOSING.replace('"stop"', '"tool_calls"')


def streams():
    return [(head, body) for head, body in samples() if "event-stream" in head]


def with_other_ids(body):
    return re.sub(r'(id": ?"[^"]+)', r"\1b", body)


class SameResultTests(TestCase):
    def assert_all_pass(self, write):
        for head, body in samples():
            with self.subTest(body[:80]):
                results = inspect_capture(write(head.replace("\r", ""), body)).results
                self.assertEqual({(one.findings, one.fragment) for one in results}, {((), False)})

    def test_a_head_with_some_headers_left_out(self):
        self.assert_all_pass(lambda head, body: f"HTTP/1.1 200 OK\n\n{body}")
        self.assert_all_pass(lambda head, body: head.replace("OK\n", "OK\n...\n") + body)

    def test_a_placeholder_for_a_number_or_an_id(self):
        numbers = re.compile(r'(_tokens|"created|"created_at)": ?\d+')
        for mask in ("...", "[REDACTED]", "<omitted>", "xxxx"):
            self.assert_all_pass(lambda _, body, mask=mask: numbers.sub(rf'\1": "{mask}"', body))
        self.assert_all_pass(lambda _, body: re.sub(r'(id": ?"[^"]{4})[^"]+', r"\1…", body))

    def test_remarks_beside_members(self):
        member = re.compile(r'(?m)^ +"model".*')
        self.assert_all_pass(lambda _, body: member.sub(r"\g<0>  // look", pretty(body, None)))

    def test_escaped_text_without_its_quotes_and_a_list_of_lines(self):
        self.assert_all_pass(lambda _, body: f"got {json.dumps(body)[1:-1]}")
        self.assert_all_pass(lambda _, body: json.dumps(body.split("\n"), indent=1))

    def test_an_array_around_a_reply_of_any_api(self):
        self.assert_all_pass(lambda _, body: f"[{body}]" if body.startswith("{") else body)

    def test_a_box_around_the_text(self):
        self.assert_all_pass(
            lambda _, body: each_line(pretty(body, None), lambda line: f"│ {line:90} │")
        )

    def test_the_same_reply_twice(self):
        self.assert_all_pass(lambda _, body: f"upstream:\n{body}\nclient:\n{body}")

    def test_each_event_logged_three_times_in_two_styles(self):
        for _, body in streams():
            styles = (None, (",", ":"), None)
            lines = [json.dumps(one, separators=each) for one in payloads(body) for each in styles]
            self.assertEqual(found("\n".join(lines)), [])

    def test_double_spacing(self):
        self.assert_all_pass(lambda _, body: body.replace("\n", "\n\n"))

    def test_a_stream_cut_short_and_then_another(self):
        first, second = inspect_capture(f"try 1\n{OPENING}{MIDDLE}{with_other_ids(STREAM)}").results
        self.assertEqual((first.fragment, first.findings), (True, ()))
        self.assertEqual((second.fragment, second.findings), (False, ()))


class NeverTheServersFailureTests(TestCase):
    def test_a_gap_with_any_note_or_none(self):
        long_note = "// ... a few hundred deltas of the same kind come here ..."
        for head, body in streams():
            events = body.split("\n\n")
            notes = [("", note) for note in ("（中间省略）", "-----", "ещё", "(x 240)", "")]
            notes += [(head, note) for note in (long_note, "data: ...", "data: {...}", ": ...")]
            for start, note in notes:
                text = start + "\n\n".join([*events[:2], note, *events[-4:]])
                self.assertNotIn("fail", dict(found(text)).values(), note)

    def test_another_programs_error_beside_a_reply(self):
        for error, status in (("no such file", "skip"), ({"message": "no", "type": "x"}, "fail")):
            results = inspect_capture(f"{STREAM}then {json.dumps({'error': error})}").results
            self.assertEqual({one.status for one in results}, {"pass", status})

    def test_chunks_with_only_their_choices(self):
        bare = [json.dumps({"choices": chunk["choices"]}) for chunk in payloads(STREAM)]
        (result,) = inspect_capture("\n".join(bare)).results
        self.assertEqual(result.status, "warn")
        for finding in result.findings:
            self.assertIn("or else the text was shortened", finding.seen)

    def test_text_that_was_shortened_in_one_event(self):
        body = next(body for _, body in streams() if "response.output_text.done" in body)
        short = re.sub(r'(output_text\.done".*?"text": ?".)[^"]+', r"\1...", body)
        self.assertEqual(dict(found(short))["response_deltas_differ"], "warn")

    def test_what_cannot_be_judged_has_its_cause_named(self):
        refused = {
            "HTTP/1.1 200 OK\nContent-Type: application/json\n\nand the usual": "place of the body",
            '{"object": "chat.completion", "choices": [{"message":  "@{role=a}"}]}': "-Depth",
            "{ id: 'c', choices: [ { message: [Object] } ] }": "rewritten",
        }
        for _, body in streams():
            pairs = zip(body.split("\n\n"), with_other_ids(body).split("\n\n"), strict=True)
            refused["".join(f"a {one}\nb {other}\n" for one, other in pairs)] = "replies mixed"
        for text, cause in refused.items():
            self.assertRaisesRegex(InputError, cause, inspect_capture, text)


class FaultsStillFoundTests(TestCase):
    def test_words_around_a_stream_do_not_make_it_a_fragment(self):
        for text in (
            f"Here are the chunks:\n{BROKEN_CALL}",
            f"Trying 127.0.0.1...\nConnected\nPOST /v1\n200\n\n{BROKEN_CALL}",
            each_line(BROKEN_CALL, lambda line: f"app.events: {line}"),
        ):
            self.assertEqual(found(text), [("tool_arguments", "fail")], text[:40])

    def test_a_number_in_quotes_is_no_placeholder(self):
        text = re.sub(r'"created":(\d+)', r'"created":"\1"', STREAM)
        self.assertEqual(found(f"got\n{text}"), [("field_type", "fail")])

    def test_a_content_type_that_is_missing_from_an_exact_capture(self):
        self.assertEqual(found(f"HTTP/1.1 200 OK\r\n\r\n{STREAM}")[0][0], "stream_content_type")

    def test_a_new_id_and_a_role_in_every_chunk_are_one_reply(self):
        chunks = [OPENING.replace('"id":"c"', f'"id":"c{number}"') for number in range(3)]
        body = "".join(chunks) + CLOSING.replace('"id":"c"', '"id":"d"')
        self.assertEqual(found(f"got\n{body}"), found(HEAD.decode() + body))

    def test_an_empty_name_in_the_middle_of_a_call(self):
        delta = '"delta":{"tool_calls":[{"index":0,"function":{"name":"","arguments":"7"}}]}'
        self.assertEqual(found(CHUNK % delta), [("tool_delta_blank", "warn")])

    def test_a_clients_complaint_about_a_chunk_is_not_the_servers_error(self):
        chunk = CHUNK.replace('"index":0,', "") % '"delta":{"content":"a"}'
        issue = {"code": "invalid_type", "path": ["choices", 0, "index"], "message": "Required"}
        text = f"Type validation failed: Value: {chunk}.\nError message: {json.dumps([issue])}"
        self.assertEqual(found(text), [("chunk_index_missing", "fail")])


class SelectedMembersTests(TestCase):
    def test_only_the_output_is_never_a_failure(self):
        kept = ("choices", "output", "content", "stop_reason")
        for _, body in samples():
            selected = [{name: one[name] for name in kept if name in one} for one in payloads(body)]
            if all(selected):
                with self.subTest(body[:80]):
                    report = inspect_capture("\n".join(map(json.dumps, selected)))
                    self.assertEqual([one.status for one in report.results], ["warn"])

    def test_a_choice_alone_is_not_an_error_reply(self):
        choice = {"index": 0, "message": {"role": "assistant", "content": "Hi"}}
        with self.assertRaisesRegex(InputError, "not a chat"):
            inspect_capture(json.dumps(choice))

    def test_a_bare_array_of_models_is_still_the_servers(self):
        report = inspect_capture(json.dumps([{"id": "m", "object": "model", "created": 1}]))
        self.assertEqual([one.status for one in report.results], ["fail"])

    def test_names_in_camel_case_are_the_servers_only_in_an_exact_capture(self):
        message = {"role": "assistant", "content": "Hi"}
        choice = {"index": 0, "message": message, "finishReason": "stop"}
        body = json.dumps({"object": "chat.completion", "choices": [choice]})
        with self.assertRaisesRegex(InputError, "camelCase"):
            inspect_capture(body)
        head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n"
        codes = [one.code for one in inspect_capture(head + body).results[0].findings]
        self.assertIn("finish_reason_missing", codes)
