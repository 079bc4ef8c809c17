"""The chat probes on real servers with a 135M model find the servers' faults, and no others."""

import unittest

from tests.live import check_live, server

CHAT = "core,conversation,parameters,agent,text,errors,delivery"

# Each was confirmed with curl.
LLAMA = {
    "model_lookup_missing",
    "response_format_ignored",
    "unknown_model_answered",
    "invalid_request_accepted",
    "client_mistake_as_5xx",
    "error_code_type",
    "functions_dropped",
}
OLLAMA = {
    "functions_dropped",
    "role_repeated",
    "system_message_dropped",
    "token_limit_ignored",
    "n_ignored",
}
# How an unenforced format, tool_choice or strict tool shows depends on what the model writes.
UNENFORCED_FORMAT = {
    "response_format_ignored",
    "json_with_extra_text",
    "json_fenced",
    "json_invalid",
}
UNENFORCED_TOOLS = {
    "tool_choice_ignored",
    "tool_markup_leaked",
    "tool_call_in_content",
    "tool_strict_ignored",
    "parallel_calls_ignored",
}
# llama-server counts the tokens of only one choice. That shows when another is much longer.
ONE_CHOICE_COUNTED = {"usage_implausible"}


def blamed(report):
    return {
        f.code
        for r in report.results
        for f in r.findings
        if f.cause != "model" and f.severity != "note"
    }


def origins(report):
    return {(f.code, f.origin) for result in report.results for f in result.findings}


class ChatTests(unittest.TestCase):
    def assert_blames(self, report, always, sometimes):
        self.assertLessEqual(always - sometimes, blamed(report))
        self.assertLessEqual(blamed(report), always | sometimes)

    def assert_never_passed(self, report, *probes):
        self.assertFalse(
            {result.probe for result in report.results if result.status == "pass"} & set(probes)
        )

    def test_llama_with_a_tool_template(self):
        report = check_live("llama-tools", CHAT)
        self.assert_blames(report, LLAMA, UNENFORCED_FORMAT | UNENFORCED_TOOLS | ONE_CHOICE_COUNTED)
        self.assert_never_passed(report, "tool-choice-named", "tool-choice-none", "json-object")

    def test_llama_without_one_drops_tools(self):
        report = check_live("llama", "chat,stream,stream-usage,tools-offered,tool-auto")
        self.assertEqual(blamed(report), {"tools_dropped"})
        self.assertEqual(report.results[-1].status, "skip")

    def test_ollama(self):
        report = check_live("ollama", CHAT)
        self.assert_blames(report, OLLAMA, UNENFORCED_TOOLS)
        self.assert_never_passed(
            report, "tool-choice-named", "tool-choice-none", "tool-choice-required"
        )


class GatewayTests(unittest.TestCase):
    def through(self, gateway, upstream, probes):
        return origins(check_live(gateway, probes, upstream_url=server(upstream)["base_url"]))

    def test_litellm_in_front_of_llama(self):
        found = self.through("litellm", "llama-tools", "stream-usage,invalid-request,wrong-key")
        expected = {
            ("usage_chunk_has_choices", "gateway"),
            ("wrong_key_status", "gateway"),
            ("invalid_request_accepted", "upstream"),
        }
        self.assertLessEqual(expected, found)

    def test_nginx_in_front_of_ollama(self):
        inherited = {("role_repeated", "upstream")}
        self.assertEqual(
            self.through("nginx", "ollama", "buffering"),
            {("stream_buffered_by_gzip", "gateway"), *inherited},
        )
        self.assertEqual(self.through("nginx-unbuffered", "ollama", "buffering"), inherited)
