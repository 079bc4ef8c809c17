"""explain "TEXT": from an exception or a server's message to the rules behind it."""

import re

from llm_handshake.catalogue import wordings
from llm_handshake.catalogue.registry import all_probes, all_rules
from llm_handshake.catalogue.statuses import status_before
from llm_handshake.catalogue.symptoms import matches
from llm_handshake.mock.faults import catalogue
from llm_handshake.verdicts import clients
from tests.terminal import TerminalCase

FAULTS = list(catalogue().values())
FIRST = {
    "Unknown role: tool": "tool_history_rejected",
    "openai.BadRequestError: Error code: 400 - {'error': {'message': 'Unknown role: developer'}}": (
        "developer_role_rejected"
    ),
    "Conversation roles must alternate user/assistant/user/": "consecutive_roles_rejected",
    "registry.example/library/gemma:2b does not support tools": "tools_rejected",
    "Unsupported parameter: 'max_tokens' is not supported with this model. "
    "Use 'max_completion_tokens' instead.": "token_field_unsupported",
    "max_tokens has to be between 1 and 8192": "token_field_rejected",
    "model 'x' not found, try pulling it first": "model_rejected",
    "connect ECONNREFUSED 127.0.0.1:11434": "connection_failed",
    "stream closed before response.completed": "response_ending_missing",
    "Function call is missing a thought_signature in functionCall parts": "vendor_fields_required",
    "RateLimitError: 429 You exceeded your quota, insufficient_quota": "quota_exhausted",
    "AuthenticationError: 401 status code (no body)": "key_rejected",
    "This model's maximum context length is 8192 tokens. You asked for 9000": "prompt_too_long",
    "Error: missing finish_reason for choice 0": "finish_reason_missing",
    "Tool call id was call_1 but must be a-z, A-Z, 0-9, with nine letters or digits": (
        "tool_id_format_rejected"
    ),
    "A message with role 'tool' must be a response to one with 'tool_calls'": "request_invalid",
    "Invalid 'tools[0].function.name': string does not match pattern": "request_invalid",
    'Unknown name "enable_thinking": Cannot find field.': "part_rejected",
    '"loc":["body","store"],"msg":"Extra inputs are not permitted"': "part_rejected",
    "Unsupported parameter: 'temperature'": "sampling_rejected",
    "400 status code (no body)": "request_rejected",
    "APIConnectionError: Connection error.": "connection_failed",
    "Unexpected token '<', \"<!DOCTYPE \"... is not valid JSON": "web_page",
}


def codes(text):
    return [match.rule.code for match in matches(text, FAULTS)]


class ExplainTextTests(TerminalCase):
    def test_the_right_rule_comes_first(self):
        for text, code in FIRST.items():
            with self.subTest(text):
                self.assertEqual(codes(text)[:1], [code])

    def test_a_measured_exception_is_found_at_the_end_of_a_traceback(self):
        for code in ("role_missing", "tool_index_missing", "response_created_missing"):
            raised = clients.exceptions_for(code)
            self.assertTrue(raised)
            for _, exception in raised:
                if " " in exception:
                    with self.subTest(exception):
                        trace = f'Traceback:\n  File "app.py", line 401, in main\n{exception}'
                        self.assertIn(code, codes(trace))

    def test_it_ends_with_a_command_that_runs(self):
        self.assertEqual(self.main("explain", "Unknown role: tool"), 0)
        self.assertIn(all_rules()["tool_history_rejected"].message, " ".join(self.out.split()))
        probes = re.search(r"--probes (\S+)", self.out.splitlines()[-1])[1]
        plan = "plan --base-url http://localhost:1/v1 --model m --probes".split()
        self.assertEqual(self.main(*plan, probes), 0)

    def test_each_wording_names_a_rule_and_probes_that_exist(self):
        probes = {probe.name for probe in all_probes()}
        for wording in (*wordings.OF_CLIENTS, *wordings.OF_SERVERS, wordings.UNKNOWN_MEMBER):
            self.assertIn(wording.code, all_rules())
            self.assertLessEqual(set(wording.probes), probes)

    def test_a_word_in_common_does_not_bring_in_another_api(self):
        self.assertEqual(codes("CUDA out of memory"), ["server_error"])
        self.assertEqual(codes("role: unknown variant `developer`"), ["developer_role_rejected"])

    def test_a_tie_is_not_shown_as_a_ranking(self):
        self.main("explain", "IndexError: list index out of range")
        self.assertIn("It does not show which", self.out)

    def test_unrelated_text_matches_nothing(self):
        for text in ("my cat is asleep", "ModuleNotFoundError: No module named 'x'", "do not stop"):
            self.assert_refused("no rule matches", "explain", text)

    def test_the_text_is_never_shown(self):
        for text in ("Incorrect API key provided: hunter2", "what is hunter2", "sk-a.hunter2"):
            self.main("explain", text)
            self.assertNotIn("hunter2", self.out + self.err)

    def test_only_a_status_is_read_as_one(self):
        for text, status in (
            ("Error code: 400 - ", 400),
            ("POST /v1/embeddings 127.0.0.1 422\n", 422),
            ("unexpected status 404 Not Found: ", 404),
            ('File "a.py", line 404\n', None),
            ("12:00:01.500 ", None),
            ("error: 450 ms ", None),
        ):
            self.assertEqual(status_before(text), status, text)
