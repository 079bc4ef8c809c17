"""Which codes `watch` gives from one exchange. tests/hostile/test_watch.py runs every fault."""

import json
import random
import unittest

from llm_handshake import Config
from llm_handshake.mock import faults
from llm_handshake.sources.watch.call import UNKNOWN_ROUTE, Body, Call
from llm_handshake.sources.watch.judging import verdict_on
from tests.test_fault_matrix import WAITS
from tests.watching import CHAT, PATIENCE, FaultRun, codes_of

JSON = "application/json"
CALL = {"id": "call_1", "type": "function", "function": {"name": "f", "arguments": "{}"}}


def verdict(route, sent, body, status=200, media_type=JSON):
    sent, body = (one if type(one) is bytes else json.dumps(one).encode() for one in (sent, body))
    call = Call("POST", f"/v1{route}", {}, Body([(0, sent)], len(sent), True), status)
    call.headers = {"content-type": media_type}
    call.reply = Body([(0, body)], len(body), True)
    return verdict_on(call, Config(base_url="http://127.0.0.1:1/v1"), saving=False)


def form(**fields):
    part = '--b\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'
    return ("".join(part.format(*field) for field in fields.items()) + "--b--\r\n").encode()


def refusal(message, **assistant):
    result = {"role": "tool", "tool_call_id": "call_1", "content": "18"}
    history = [*CHAT["messages"], {"role": "assistant", "tool_calls": [CALL], **assistant}, result]
    error = {"error": {"message": message, "type": "invalid_request_error"}}
    return codes_of(verdict("/chat/completions", CHAT | {"messages": history}, error, 400))


class SampleTests(unittest.TestCase):
    def test_a_sample_of_faults_has_no_gap_without_a_reason(self):
        quick = [one for _, one in sorted(faults.catalogue().items()) if not one.codes & WAITS]
        for fault in random.Random(1).sample(quick, 20):
            with self.subTest(fault.name):
                self.assertEqual(FaultRun(fault, PATIENCE).unexplained, set())


class MediaTests(unittest.TestCase):
    def test_replies_are_judged(self):
        speech = {"model": "m", "input": "Hello."}
        sound = verdict("/audio/speech", speech, b"ID3\xff", media_type="audio/mpeg")
        self.assertEqual((sound.route, codes_of(sound)), ("POST /audio/speech", []))
        self.assertEqual(codes_of(verdict("/audio/speech", speech, {})), ["speech_not_audio"])
        for body, codes in (({"text": "Hi"}, []), ({"words": []}, ["media_result_missing"])):
            self.assertEqual(
                codes_of(verdict("/audio/transcriptions", form(model="m"), body)), codes
            )

    def test_forms_that_have_no_rules_are_not_judged(self):
        for route, sent in (
            ("/audio/transcriptions", form(model="m", response_format="srt")),
            ("/audio/transcriptions", form(model="m", stream="true")),
            ("/audio/speech", {"model": "m", "stream_format": "sse"}),
            ("/images/generations", {"model": "m", "stream": True}),
            ("/videos", {"title": "A site's own route"}),
        ):
            self.assertEqual(verdict(route, sent, b"1").unjudged, UNKNOWN_ROUTE, sent)


class RefusalTests(unittest.TestCase):
    def test_a_form_is_named_only_if_the_error_names_it_and_the_request_has_it(self):
        null = "Invalid value for 'content': expected a string, got null."
        missing = "missing field `content` at line 1"
        self.assertEqual(refusal(null, content=None), ["null_content_rejected"])
        self.assertEqual(refusal(missing), ["omitted_content_rejected"])
        for message in (null, missing, "Bad request"):
            self.assertEqual(refusal(message, content="Wait."), ["request_rejected"])
        self.assertEqual(refusal("Bad request", content=None), ["request_rejected"])
