"""Hosted, namespaced, deferred and custom tools, and the choices among them."""

import unittest

from llm_handshake.mock import MockServer
from llm_handshake.probes.prompts import closed_object
from tests.chat_bodies import CLOCK, RECORD
from tests.support import check, codes, judged
from tests.test_weak_models import ASK, calling, completion, deltas

IGNORED = {("tool_choice_ignored", "server")}
UNKNOWN = {("tool_unknown", "model")}
FUNCTION = {"type": "function", **RECORD["function"]}
OTHER = {"type": "function", **CLOCK["function"]}
MESSAGE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "status": "completed",
    "content": [{"type": "output_text", "text": "Done.", "annotations": [], "logprobs": []}],
}


def function_call(name="recordNumber", arguments='{"value": 7}', **members):
    call = {"id": "fc_1", "type": "function_call", "call_id": "a", "status": "completed"}
    return {**call, "name": name, "arguments": arguments, **members}


def judged_response(output, ending=None, **request):
    body = {
        "id": "resp_1",
        "object": "response",
        "created_at": 1767225600,
        "model": "m",
        "status": "completed",
        "output": output,
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "metadata": {},
        **dict.fromkeys(["error", "incomplete_details", "instructions", "temperature", "top_p"]),
        "usage": {
            "input_tokens": 9,
            "output_tokens": 16,
            "total_tokens": 25,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
        **(ending or {}),
    }
    return judged(body, {"model": "m", "input": "Hi", **request}, api="responses")


class ChatTest(unittest.TestCase):
    CUSTOM = {"type": "custom", "custom": {"name": "run_sql"}}
    CALL = {"id": "a", "type": "custom", "custom": {"name": "run_sql", "input": "SELECT 1"}}

    def test_a_custom_call_is_free_text(self):
        body = completion(None, "tool_calls", 20, tool_calls=[self.CALL])
        for choice in ("auto", "required", self.CUSTOM):
            request = {**ASK, "tools": [self.CUSTOM, RECORD], "tool_choice": choice}
            self.assertEqual(judged(body, request), set())

    def test_a_streamed_custom_call(self):
        calls = [{"index": 0, **self.CALL}, {"index": 0, "custom": {"input": " + 1"}}]
        events = deltas([{"tool_calls": [call]} for call in calls], "tool_calls")
        self.assertEqual(judged(events, {**ASK, "tools": [self.CUSTOM], "stream": True}), set())

    def test_a_named_custom_tool_must_be_called(self):
        request = {**ASK, "tools": [self.CUSTOM], "tool_choice": self.CUSTOM}
        self.assertEqual(judged(completion("No."), request), IGNORED)

    def test_a_function_call_may_not_say_that_it_is_custom(self):
        call = {"id": "a", "type": "custom", "function": {"name": "get_time", "arguments": "{}"}}
        body = completion(None, "tool_calls", 20, tool_calls=[call])
        self.assertEqual(judged(body, {**ASK, "tools": [CLOCK]}), {("tool_type_missing", "server")})

    def test_a_hosted_tool_leaves_no_call_to_see(self):
        request = {**ASK, "tools": [{"type": "browser_search"}], "tool_choice": "required"}
        self.assertEqual(judged(completion("It is sunny."), request), set())

    def test_allowed_tools(self):
        def request(mode):
            only = [{"type": "function", "function": {"name": "get_time"}}]
            choice = {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": only}}
            return {**ASK, "tools": [RECORD, CLOCK], "tool_choice": choice}

        self.assertEqual(judged(calling("get_time", "{}"), request("required")), set())
        self.assertEqual(judged(completion("No."), request("auto")), set())
        self.assertEqual(judged(completion("No."), request("required")), IGNORED)
        self.assertEqual(judged(calling("recordNumber", '{"value": 7}'), request("auto")), IGNORED)

    def test_a_call_shows_that_legacy_functions_arrived(self):
        call = {"name": "recordNumber", "arguments": '{"value": 7}'}
        body = completion(None, "function_call", 20, function_call=call)
        self.assertEqual(judged(body, {**ASK, "functions": [RECORD["function"]]}), set())
        with MockServer() as mock:
            forced = {"function_call": {"name": "recordNumber"}}
            report = check(mock.base_url, "legacy-functions", extra_body=forced)
        self.assertEqual(codes(report), [])


class ResponsesTest(unittest.TestCase):
    def test_a_hosted_call_meets_required(self):
        request = {"tools": [{"type": "web_search"}, FUNCTION], "tool_choice": "required"}
        search = {"id": "ws_1", "type": "web_search_call", "status": "completed"}
        self.assertEqual(judged_response([search, MESSAGE], **request), set())
        self.assertEqual(judged_response([MESSAGE], **request), IGNORED)

    def test_a_named_mcp_tool_is_not_a_function(self):
        choice = {"type": "mcp", "server_label": "docs", "name": "find"}
        call = {"id": "mcp_1", "type": "mcp_call", "name": "find", "arguments": "{}"}
        found = judged_response([call, MESSAGE], tools=[{"type": "mcp"}], tool_choice=choice)
        self.assertEqual(found, set())

    def test_a_call_for_the_client_is_an_answer(self):
        for kind in ("tool_search", "apply_patch", "shell", "computer"):
            call = {"id": "c_1", "type": f"{kind}_call", "call_id": "a", "status": "completed"}
            self.assertEqual(judged_response([call], tools=[{"type": kind}]), set(), kind)

    def test_a_custom_call(self):
        custom = {"type": "custom", "name": "run_sql"}
        call = {"type": "custom_tool_call", "call_id": "a", "name": "run_sql", "input": "SELECT 1"}
        for choice in ("auto", "required", custom):
            self.assertEqual(judged_response([call], tools=[custom], tool_choice=choice), set())

    def test_each_namespace_has_its_own_schema(self):
        same_name = {**FUNCTION, "parameters": closed_object()}
        tools = [
            {"type": "namespace", "name": "clock", "tools": [same_name]},
            {"type": "namespace", "name": "books", "tools": [FUNCTION]},
        ]
        self.assertEqual(judged_response([function_call(namespace="books")], tools=tools), set())
        self.assertEqual(
            judged_response([function_call(namespace="clock")], tools=tools),
            {("tool_arguments_mismatch", "model")},
        )
        self.assertEqual(judged_response([function_call("made_up")], tools=tools), UNKNOWN)

    def test_tools_that_are_loaded_later(self):
        tools = [OTHER, {"type": "tool_search"}]
        self.assertEqual(judged_response([function_call()], tools=tools), UNKNOWN)
        for kind in ("additional_tools", "tool_search_output"):
            loaded = {"type": kind, "tools": [FUNCTION]}
            self.assertEqual(judged_response([function_call()], tools=tools, input=[loaded]), set())
            self.assertEqual(judged_response([loaded, function_call()], tools=tools), set())
        stored = judged_response([function_call()], tools=tools, previous_response_id="resp_0")
        self.assertEqual(stored, set())

    def test_allowed_tools(self):
        only = [{"type": "function", "name": "get_time"}]
        choice = {"type": "allowed_tools", "mode": "required", "tools": only}
        request = {"tools": [FUNCTION, OTHER], "tool_choice": choice}
        self.assertEqual(judged_response([function_call("get_time", "{}")], **request), set())
        self.assertEqual(judged_response([function_call()], **request), IGNORED)
        self.assertEqual(judged_response([MESSAGE], **request), IGNORED)
