"""A refusal's cause comes from the error or from what a probe tests, never from a guess."""

import json
import random
import unittest

from llm_handshake import inspect_capture
from llm_handshake.engine.judge import judge
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import Fault
from llm_handshake.mock.messages import refusal
from llm_handshake.rules.errors import features as chat
from llm_handshake.rules.errors.complaints import refused_members
from llm_handshake.wire.expectation import NOTHING, Expectation
from tests.support import check, codes, findings, reply, statuses

TOOL = {"type": "function", "function": {"name": "f", "strict": True, "parameters": {}}}
BUSY_REQUEST = {
    "model": "m",
    "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
    ],
    "tools": [TOOL],
    "stop": ["."],
    "n": 2,
    "user": "u",
    "temperature": 0,
    "seed": 1,
    "reasoning_effort": "low",
}


def error(message, **members):
    return {"error": {"message": message, "type": "invalid_request_error", **members}}


def verdict(body, request=BUSY_REQUEST, status=400, expected=NOTHING):
    refused = reply(body, request, status)
    refused.expected = expected
    return [(finding.code, finding.path) for finding in judge(refused)]


class NamedByTheErrorTests(unittest.TestCase):
    def test_an_error_that_names_nothing_has_no_known_cause(self):
        for message in (
            "Bad request",
            "The system is unable to process this input for the user.",
            "Generation had to stop early.",
        ):
            with self.subTest(message):
                (finding,) = judge(reply(error(message), BUSY_REQUEST, 400))
                self.assertEqual((finding.code, finding.path), ("request_rejected", "status"))
                self.assertIn("unknown", finding.seen)

    def test_param_wins_over_wording(self):
        body = error("This model does not support tools at this effort.", param="reasoning_effort")
        self.assertEqual(verdict(body), [("request_rejected", "reasoning_effort")])

    def test_a_feature_needs_its_name_in_the_error_and_its_use_in_the_request(self):
        for message, expected in (
            ("System role not supported", ("system_role_rejected", "messages")),
            ("Unknown role: developer", ("request_rejected", "status")),
            ("m does not support tools", ("tools_rejected", "tools")),
            ("'stop' is not supported with this model.", ("stop_rejected", "stop")),
            ("n must be 1 when using greedy sampling", ("n_rejected", "n")),
            ("Unknown field: seed", ("sampling_rejected", "seed")),
            ("logprobs is not supported", ("request_rejected", "status")),
            ("reasoning_effort does not support tools", ("request_rejected", "reasoning_effort")),
        ):
            with self.subTest(message):
                self.assertEqual(verdict(error(message)), [expected])

    def test_a_wrong_value_is_not_a_refused_feature(self):
        request = {**BUSY_REQUEST, "temperature": 99}
        self.assertEqual(
            verdict(error("temperature must be at most 2"), request),
            [("request_rejected", "temperature")],
        )
        too_high = error("Too high", param="n", code="integer_above_max_value")
        self.assertEqual(verdict(too_high), [("request_rejected", "n")])

    def test_the_path_has_only_what_the_request_has(self):
        for param, path in (
            ("messages[1].content[0].type", "messages[1].content[0].type"),
            ("body.messages.1.content", "messages[1].content"),
            ("messages[1].<b>secret</b>", "messages[1]"),
            ("messages[7].content", "messages"),
            ("secret", "status"),
        ):
            with self.subTest(param):
                self.assertEqual(verdict(error("No", param=param)), [("request_rejected", path)])

    def test_refused_members(self):
        pydantic = [{"loc": ["body", "seed"], "msg": "Extra input", "input": BUSY_REQUEST}]
        for body, members in (
            (error("Unsupported value", param="temperature"), {"temperature"}),
            (
                error("does not support parameters: ['seed', 'temperature']"),
                {"seed", "temperature"},
            ),
            (error("unknown field `seed`, expected one of `model`, `temperature`"), {"seed"}),
            (error('Unknown name "seed": Cannot find field.'), {"seed"}),
            (error("into Go struct field ChatCompletionRequest.seed of type int"), {"seed"}),
            (error("Roles must alternate between user and assistant"), set()),
            (error("top_k is not supported"), set()),
            ({"detail": pydantic}, {"seed"}),
        ):
            with self.subTest(body):
                self.assertEqual(refused_members(reply(body, BUSY_REQUEST, 400)), members)

    def test_no_error_puts_its_own_text_in_a_finding(self):
        chance = random.Random(7)
        pieces = [*BUSY_REQUEST, *"[].'\"`: ,0\n²", "SECRET", "secret", "'loc': ('body', ", "body."]
        for _ in range(300):
            message, param = ("".join(chance.choices(pieces, k=size)) for size in (12, 4))
            refused = reply(error(message, param=param), BUSY_REQUEST, 400)
            self.assertLessEqual(refused_members(refused), BUSY_REQUEST.keys())
            (finding,) = judge(refused)
            self.assertNotIn("secret", (finding.path + finding.seen).lower())


class ShownByAProbeTests(unittest.TestCase):
    TESTS_SYSTEM = Expectation(tests=chat.SYSTEM_ROLE)

    def test_the_tested_feature_is_the_cause_when_the_error_names_nothing(self):
        self.assertEqual(
            verdict(error("Bad request"), expected=self.TESTS_SYSTEM),
            [("system_role_rejected", "messages")],
        )

    def test_what_the_error_names_wins(self):
        for param, code in (("reasoning_effort", "request_rejected"), ("stop", "stop_rejected")):
            found = verdict(error("Unsupported", param=param), expected=self.TESTS_SYSTEM)
            self.assertEqual(found, [(code, param)])

    def test_a_missing_route_is_not_a_refused_feature(self):
        found = verdict({"detail": "Not Found"}, status=404, expected=self.TESTS_SYSTEM)
        self.assertEqual(found, [("route_not_found", "status")])


class DiscardedOutputTests(unittest.TestCase):
    ERRORS = (
        (400, "1 validation error for list[function-wrap[f()]]\n  Invalid JSON: EOF while parsing"),
        (500, "error parsing tool call: raw='{\"n\": 1]', err=invalid character ']'"),
        (400, "Could not parse the tool call in the model's output"),
        (422, "Tool error: EOF while parsing a string at line 1 column 60"),
        (500, "Failed to parse input at pos 39: <tool_call>"),
        (500, "The model produced output that does not match the expected peg-native format"),
        (500, "Failed to parse tool call arguments as JSON: unexpected end of input"),
    )

    def test_a_call_that_does_not_parse_is_the_models(self):
        for status, message in self.ERRORS:
            with self.subTest(message):
                found = verdict(error(message), status=status)
                self.assertEqual(found, [("output_discarded", "status")])

    def test_a_parser_that_fails_on_plain_text_is_the_servers(self):
        plain = {"model": "m", "messages": BUSY_REQUEST["messages"]}
        found = verdict(error("Failed to parse input at pos 0: Hello"), plain, 500)
        self.assertEqual(found, [("server_error", "status")])

    def test_a_broken_call_in_the_history_is_not_the_models_output(self):
        earlier = {"role": "assistant", "tool_calls": [{"function": {"arguments": "{"}}]}
        request = {**BUSY_REQUEST, "messages": [earlier]}
        found = verdict(error("Failed to parse tool call arguments as JSON"), request, 500)
        self.assertEqual(found, [("server_error", "status")])


class InspectedErrorTests(unittest.TestCase):
    REQUESTS = (
        None,
        {"url": "/v1/chat/completions", "body": BUSY_REQUEST},
        {"url": "/v1/chat/completions", "body": {"model": "m", "messages": []}},
        {"url": "/v1/responses", "body": {"model": "m", "input": "Hi"}},
        {"url": "/v1/completions", "body": {"model": "m", "prompt": "Hi"}},
        {"url": "/v1/embeddings", "body": {"model": "m", "input": "Hi", "dimensions": 8}},
        {"url": "/v1/rerank", "body": {"model": "m", "query": "Hi", "documents": []}},
        {"url": "/v1/audio/speech", "body": {"model": "m", "input": "Hi"}},
    )

    def test_no_error_status_passes(self):
        messages = ("No", "dimensions is not supported", "The maximum context length is 8192")
        for request in self.REQUESTS:
            for status in (302, 400, 401, 403, 404, 405, 409, 413, 422, 429, 500, 501, 503):
                for message in messages:
                    capture = f"HTTP/1.1 {status} No\r\n\r\n{json.dumps(error(message))}"
                    (result,) = inspect_capture(capture.encode(), request).results
                    self.assertIn(result.status, ("warn", "fail"), (request, status, message))

    def test_a_bare_error_body_is_read_by_its_wording(self):
        for code, cause in (
            ("invalid_api_key", "key_rejected"),
            ("model_not_found", "model_rejected"),
            ("rate_limit_exceeded", "rate_limited"),
            ("context_length_exceeded", "prompt_too_long"),
            ("tool_use_failed", "output_discarded"),
        ):
            with self.subTest(code):
                report = inspect_capture(json.dumps(error("No", code=code)).encode())
                self.assertEqual(codes(report), [cause])
                self.assertNotEqual(report.results[0].status, "pass")


def without_routes(*routes):
    def edit(body, request):
        raise refusal("Not found", 404)

    return [Fault(route, "", "", "request", route, frozenset(), (), edit) for route in routes]


class EmbeddingsOnlyServerTests(unittest.TestCase):
    NO_TEXT = without_routes("/chat/completions", "/completions", "/responses")

    def test_it_needs_no_chat_route(self):
        for probes, model in (("all", "mock-embedding"), ("routes", None)):
            with self.subTest(probes), MockServer(self.NO_TEXT) as mock:
                report = check(mock.base_url, probes, model=None, embedding_model=model)
                self.assertEqual(statuses(report)["route-chat-completions"], "skip")
                self.assertEqual([f.code for f in findings(report) if f.severity != "note"], [])

    def test_a_named_chat_model_needs_the_route(self):
        with MockServer(self.NO_TEXT) as mock:
            self.assertIn("core_route_absent", codes(check(mock.base_url, "routes")))

    def test_a_server_for_text_needs_the_route(self):
        with MockServer(without_routes("/chat/completions")) as mock:
            self.assertIn("core_route_absent", codes(check(mock.base_url, "routes", model=None)))
