"""Departures from the protocol that real providers make, and how severe each one is."""

import json
from unittest import TestCase

from llm_handshake import inspect_capture
from llm_handshake.mock import MockServer
from tests.test_fault_matrix import found_in

ASKED = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "stream": True}


def chunk(delta=None, finish=None, **members):
    choice = {"index": 0, "delta": delta or {}, "finish_reason": finish}
    identity = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return {**identity, "choices": [choice], **members}


OPENING = chunk({"role": "assistant", "content": ""})
TEXT = chunk({"content": "Hello"})
STOP = chunk(finish="stop")


def verdicts(*chunks, request=ASKED):
    stream = "".join(f"data: {json.dumps(one)}\n\n" for one in chunks) + "data: [DONE]\n\n"
    (result,) = inspect_capture(stream, request).results
    return {finding.code: finding.severity for finding in result.findings}


class ModerationTests(TestCase):
    STREAM = (OPENING, TEXT, STOP, chunk(choices=[], moderation={"input": {}, "output": {}}))
    REQUEST = {**ASKED, "moderation": {"model": "omni-moderation-latest"}}

    def test_the_chunk_is_right_when_it_was_asked_for(self):
        self.assertEqual(verdicts(*self.STREAM, request=self.REQUEST), {})

    def test_it_may_have_been_asked_for_when_the_request_is_unknown(self):
        self.assertEqual(verdicts(*self.STREAM, request=None), {})

    def test_an_application_that_did_not_ask_does_not_expect_it(self):
        self.assertEqual(verdicts(*self.STREAM), {"chunk_without_choices": "warn"})

    def test_asking_does_not_excuse_other_empty_chunks(self):
        found = verdicts(OPENING, TEXT, STOP, chunk(choices=[]), request=self.REQUEST)
        self.assertEqual(found, {"chunk_without_choices": "warn"})


class FinishTests(TestCase):
    def test_the_same_reason_again_is_a_warning(self):
        self.assertEqual(verdicts(OPENING, TEXT, STOP, STOP), {"finish_reason_repeated": "warn"})

    def test_another_reason_is_a_failure(self):
        cut = chunk(finish="length")
        for ending in ((cut, STOP), (STOP, cut), (STOP, STOP, cut)):
            with self.subTest(ending):
                found = verdicts(OPENING, TEXT, *ending)
                self.assertEqual(found, {"finish_reason_changes": "fail"})

    def test_output_between_two_reasons_is_one_failure(self):
        for last in (STOP, chunk(finish="length")):
            found = verdicts(OPENING, TEXT, STOP, TEXT, last)
            self.assertEqual(found, {"output_after_finish": "fail"})


class MetadataTests(TestCase):
    def test_a_changed_or_missing_id_is_a_warning(self):
        for identity, code in (("c2", "chunk_id_changes"), (None, "chunk_id_missing")):
            self.assertEqual(verdicts(OPENING, TEXT, {**STOP, "id": identity}), {code: "warn"})

    def test_a_wrong_object_after_the_answer_is_a_warning(self):
        found = verdicts(OPENING, TEXT, {**STOP, "object": "chat.completion.done"})
        self.assertEqual(found, {"closing_chunk_object_wrong": "warn"})

    def test_a_wrong_object_on_the_answer_is_one_failure(self):
        opening, text, stop = ({**one, "object": "other"} for one in (OPENING, TEXT, STOP))
        for stream in ((opening, TEXT, STOP), (OPENING, text, STOP), (opening, text, stop)):
            self.assertEqual(verdicts(*stream), {"chunk_object_wrong": "fail"})

    def test_only_a_filter_may_leave_the_delta_out(self):
        results = {"id": "", "choices": [{"index": 0, "content_filter_offsets": {}}]}
        found = verdicts(OPENING, TEXT, results, STOP)
        self.assertEqual(found, {"filter_chunk_without_delta": "warn"})
        found = verdicts(OPENING, TEXT, chunk(choices=[{"index": 0}]), STOP)
        self.assertEqual(found, {"delta_missing": "fail"})


class OtherOutputTests(TestCase):
    def test_streamed_audio_and_images_are_an_answer(self):
        for delta in ({"audio": {"id": "a1", "data": "AAAA"}}, {"images": [{"type": "image_url"}]}):
            self.assertEqual(verdicts(OPENING, *[chunk(delta)] * 8, STOP), {})

    def test_empty_members_are_not(self):
        empty = chunk({"audio": None, "images": []})
        self.assertEqual(verdicts(OPENING, *[empty] * 8, STOP), {"text_lost": "fail"})


class ReasoningTests(TestCase):
    def test_think_tags_are_right_only_when_they_were_asked_for(self):
        stream = (OPENING, chunk({"content": "<think>Hm.</think>Hello"}), STOP)
        for form, expected in (("raw", {}), ("parsed", {"reasoning_in_content": "fail"})):
            request = {**ASKED, "reasoning_format": form}
            self.assertEqual(verdicts(*stream, request=request), expected)


class ResponsesTests(TestCase):
    def severities(self, fault, probe):
        with MockServer([fault]) as mock:
            return {finding.code: finding.severity for _, finding in found_in(mock, (probe,))}

    def test_members_that_one_client_needs_are_warnings(self):
        for fault, code in (
            ("annotations-missing", "response_annotations_missing"),
            ("item-status-missing", "response_item_status_missing"),
        ):
            self.assertEqual(self.severities(fault, "responses"), {code: "warn"})

    def test_output_is_needed_only_when_the_response_is_finished(self):
        found = self.severities("response-created-without-output", "responses-stream")
        self.assertEqual(found, {"field_missing": "warn"})
        found = self.severities("response-output-missing", "responses")
        self.assertEqual(found, {"response_output_missing": "fail"})
