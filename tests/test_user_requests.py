"""`--request`: reading the user's own requests, and what is sent and reported of them."""

import json
import random
import tempfile
import unittest
from pathlib import Path

from llm_handshake import Config, InputError, build_plan, read_requests, run_checks
from llm_handshake.mock import MockServer, faults
from tests.agent_requests import CANARY, chat_request, responses_request
from tests.support import cli, codes, findings

URL = "http://127.0.0.1:9/v1"  # only plans are made for it
HELLO = {"model": "mock-chat", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 50}
SECRET = "sk-from-the-file-0123456789"


def planned(source, **settings):
    plan = build_plan(Config(base_url=URL, requests=read_requests(source), **settings))
    return [(one.request.route, json.loads(one.request.body)) for one in plan.planned]


def checked(body, fault_list=(), **settings):
    with MockServer(fault_list) as mock:
        requests = read_requests(body)
        config = Config(base_url=mock.base_url, requests=requests, allow_inference=True, **settings)
        return run_checks(config)


def har(*requests):
    entries = [
        {"request": {"method": method, "url": url, "postData": {"text": json.dumps(body)}}}
        for method, url, body in requests
    ]
    return {"log": {"entries": entries}}


class FileCase(unittest.TestCase):
    def file(self, value):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        path = Path(folder.name, "request.json")
        path.write_text(json.dumps(value))
        return path


class ReadingTest(unittest.TestCase):
    def test_a_body_is_sent_as_it_is_and_nothing_else_is(self):
        self.assertEqual(planned(HELLO), [("/chat/completions", HELLO)])

    def test_the_api_of_a_body(self):
        for route, body in (
            ("/responses", {"input": [{"role": "user", "content": "Hi"}]}),
            ("/responses", {"input": "Hi", "stream": True}),
            ("/embeddings", {"input": "Hi", "encoding_format": "float"}),
            ("/messages", {"system": "Be brief.", "messages": HELLO["messages"]}),
            ("/completions", {"prompt": "Hi"}),
            ("/rerank", {"query": "Hi", "documents": ["a"]}),
        ):
            self.assertEqual(planned({"model": "m"} | body)[0][0], route)

    def test_the_calls_of_a_har_file(self):
        embedding = {"model": "small", "input": "a"}
        file = har(
            ("GET", "https://a.example/v1/models", {}),
            ("POST", "https://a.example/v1/chat/completions?x=1", HELLO),
            ("POST", "https://a.example/telemetry", HELLO),
            ("POST", "https://b.example/v1/embeddings", embedding),
        )
        expected = [("/chat/completions", HELLO | {"model": "other"}), ("/embeddings", embedding)]
        self.assertEqual(planned(file, model="other"), expected)

    def test_the_model_replaces_that_of_a_request_of_any_api(self):
        described = {"path": "/v1/embeddings", "body": {"model": "a", "input": "b"}}
        self.assertEqual(planned(described, model="c")[0][1]["model"], "c")

    def test_every_request_has_a_known_cost(self):
        for limit in ({}, {"max_tokens": None}, {"max_tokens": -1}, {"max_tokens": 0}):
            body = {"model": "m", "messages": HELLO["messages"]} | limit
            self.assertEqual(planned(body)[0][1]["max_tokens"], 1024)
        self.assertEqual(planned(HELLO | {"max_tokens": 20.0})[0][1]["max_tokens"], 20)
        self.assertEqual(planned(HELLO, max_output_tokens=7)[0][1]["max_tokens"], 7)

    def test_bad_files_name_the_cause(self):
        for source, message in (
            ("", "is empty"),
            ('{"model": "m",\n}', "is not valid JSON.*line [12]"),
            ("[]", "is not a JSON object"),
            ("hello", "is not valid JSON"),
            ("curl http://localhost", "is a command"),
            ('{"messages": [], "temperature": 1e999}', "number that is too large"),
            ({"model": "m", "input": "Hi"}, "which API"),
            (HELLO | {"max_tokens": "50"}, "max_tokens that is not a whole number"),
            ({"messages": []}, "names no model; add --model"),
            ({"method": "GET", "path": "/v1/models"}, "has no body"),
            ({"path": "/v1/images/generations", "body": HELLO}, "does not end in /chat/comp"),
            (har(("POST", "https://a.example/login", {})), "no body of a call"),
            ({"messages": {1, 2}}, "JSON cannot carry"),
        ):
            with self.subTest(message), self.assertRaisesRegex(InputError, message):
                planned(source)


class CommandTest(FileCase):
    def test_consent_is_needed(self):
        ran = cli("check", "--base-url", URL, "--no-auth", "--request", self.file(HELLO))
        self.assertEqual(ran.code, 2)
        self.assertIn("--allow-inference", ran.err)

    def test_neither_the_credentials_nor_the_host_of_the_file_are_used(self):
        tool = {"type": "mcp", "server_label": "a", "authorization": "token-of-the-tool"}
        body = {"model": "m", "input": f"My key is {SECRET}", "tools": [tool], "api_key": "in-body"}
        headers = {"Authorization": f"Bearer {SECRET}", "Cookie": "a=b", "OpenAI-Beta": "v2"}
        url = "https://user:in-url@elsewhere.example/v1/responses?key=in-query"
        file = self.file({"url": url, "headers": headers, "body": body})
        ran = cli("plan", "--base-url", URL, "--request", file)
        self.assertIn(f"POST {URL}/responses\n", ran.out)
        self.assertIn("openai-beta: v2", ran.out)
        own = cli("plan", "--base-url", URL, "--request", file, "--header", "OpenAI-Beta: v3")
        self.assertIn("OpenAI-Beta: v3", own.out)
        self.assertIn("Left out as credentials: api_key, tools[].authorization.", ran.out)
        for text in (SECRET, "token-of", "in-body", "in-url", "in-query", "elsewhere", "a=b"):
            self.assertNotIn(text, ran.out)

    def test_the_report_says_how_to_run_it_again(self):
        file = self.file(HELLO)
        (result,) = checked(file).results
        self.assertEqual((result.probe, result.status), ("request", "pass"))
        self.assertIn(f"--request {file}", result.rerun)


class JudgingTest(unittest.TestCase):
    def test_agent_sized_requests_are_valid(self):
        for make in (chat_request, responses_request):
            for seed in range(20):
                (one,) = build_plan(
                    Config(base_url=URL, requests=read_requests(make(random.Random(seed))))
                ).planned
                self.assertEqual(list(one.step.api.check_request(json.loads(one.request.body))), [])

    def test_the_reply_meets_the_rules(self):
        report = checked(HELLO | {"stream": True}, [faults.lookup("done-missing")])
        self.assertEqual(codes(report), ["done_missing"])

    def test_a_request_that_breaks_the_protocol_is_the_cause(self):
        user = HELLO["messages"]
        call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
        forced = {"type": "function", "function": {"name": "f"}}
        output = {"type": "function_call_output", "call_id": "a", "output": "b"}
        result = {"role": "tool", "tool_call_id": "a", "content": "b"}
        orphan = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]}
        asking = {"role": "assistant", "tool_calls": [call]}
        for path, body in (
            ("messages[1].tool_call_id", HELLO | {"messages": [*user, result]}),
            ("messages[1].tool_calls[0]", HELLO | {"messages": [*user, asking, *user]}),
            ("messages", HELLO | {"messages": []}),
            ("tool_choice", HELLO | {"tool_choice": forced}),
            ("messages[0].content[0].tool_use_id", HELLO | {"system": "a", "messages": [orphan]}),
            ("input[1].call_id", {"model": "mock-chat", "input": [*user, output]}),
        ):
            with self.subTest(path):
                report = checked(body)
                found = [(one.code, one.cause, one.path) for one in findings(report)]
                self.assertEqual(found, [("request_invalid", "request", path)])
                self.assertEqual(report.totals.requests, 1)

    def test_the_users_text_is_in_the_report_only_with_evidence(self):
        body = chat_request(random.Random(3))
        self.assertNotIn(CANARY, repr(checked(body)).upper())
        self.assertIn(CANARY, repr(checked(body, evidence=True)))
        self.assertNotIn(CANARY, repr(Config(base_url=URL, requests=read_requests(body))))
