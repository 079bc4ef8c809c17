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
TOOL = {"type": "function", "function": {"name": "f"}}
SECOND_TURN = CHAT | {
    "tools": [TOOL],
    "messages": [
        *CHAT["messages"],
        {"role": "assistant", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "call_1", "content": "18"},
    ],
}


def verdict(route, sent, body, status=200, media_type=JSON, method="POST"):
    sent, body = (one if type(one) is bytes else json.dumps(one).encode() for one in (sent, body))
    call = Call(method, f"/v1{route}", {}, Body([(0, sent)], len(sent), True), status)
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


class OneExchangeTests(unittest.TestCase):
    """Codes that `check` gets from several requests, in the cases where one call shows them."""

    def refused(self, route, sent, message, status=400, **options):
        error = {"error": {"message": message, "type": "invalid_request_error"}}
        return codes_of(verdict(route, sent, error, status, **options))

    def test_a_form_that_the_error_names_and_the_request_has(self):
        chat = "/chat/completions", CHAT | {"tools": [TOOL]}
        embeddings = "/embeddings", {"model": "m", "input": "a"}
        forced = {"tool_choice": {"type": "function", "function": {"name": "f"}}}
        for (route, usual), form, message, code in (
            (chat, forced, "tool_choice: only string values work", "forced_choice_rejected"),
            (chat, forced, "Thinking is on, so no tool_choice", "refused_while_thinking"),
            (
                chat,
                {"reasoning_effort": "low"},
                "Function tools with reasoning_effort are not supported",
                "effort_with_tools_rejected",
            ),
            (embeddings, {"input": [[1, 2]]}, "invalid input type", "embeddings_tokens_rejected"),
            (
                embeddings,
                {"input": ["a", "b"]},
                "batch size 2 > maximum allowed batch size 1",
                "embeddings_batch_limited",
            ),
        ):
            with self.subTest(code):
                self.assertEqual(self.refused(route, usual | form, message), [code])
                self.assertEqual(self.refused(route, usual | form, "No."), ["request_rejected"])
                self.assertNotIn(code, self.refused(route, usual, message))

    def test_a_short_prompt_is_never_too_long(self):
        message = "This model's maximum context length is 512 tokens"
        for text, code in (
            ("Hi", "context_too_small"),
            ("Hi " * 600, "prompt_too_long"),
            ([{"type": "image_url", "image_url": {"url": "https://h/a.png"}}], "prompt_too_long"),
        ):
            sent = CHAT | {"messages": [{"role": "user", "content": text}]}
            self.assertEqual(self.refused("/chat/completions", sent, message), [code])

    def test_a_method_that_is_not_served(self):
        for method, route, code in (
            ("GET", "/models/m", "model_lookup_missing"),
            ("DELETE", "/responses/resp_1", "response_not_deleted"),
            ("POST", "/uploads/upload_1/cancel", "upload_not_cancelled"),
        ):
            self.assertEqual(self.refused(route, b"", "No.", 405, method=method), [code])
        self.assertEqual(verdict("/responses/r", b"", {}, 404, method="DELETE").result, None)

    def test_a_call_id_that_the_history_has(self):
        for call_id, is_reused in (("call_1", True), ("call_2", False)):
            message = {"role": "assistant", "tool_calls": [CALL | {"id": call_id}]}
            body = {"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]}
            codes = codes_of(verdict("/chat/completions", SECOND_TURN, body))
            self.assertEqual("tool_id_reused" in codes, is_reused)

    def test_a_refused_second_turn_is_about_the_tool_loop(self):
        result = verdict("/chat/completions", SECOND_TURN, {"error": "No."}, 400).result
        self.assertEqual((result.probe, result.exercises), ("tool-result", ("tool-loop",)))
