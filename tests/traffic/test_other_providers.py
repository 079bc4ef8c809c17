"""Widely used providers fail only for faults that were confirmed in their replies."""

import unittest

from .recordings import needs_traffic, server_findings

# Each failure's code, and what the replies show. Read the reply before you add one.
REAL_FAILURES = {
    "azure": {},
    "bedrock": {},
    "cerebras": {},
    "deepseek": {},
    "gemini": {"tool_id_missing": "a call's id is the empty string"},
    "groq": {
        "reasoning_in_content": "Qwen's think tags are in the text by default",
        "role_missing": "no delta of the compound model has a role",
        "tool_arguments": 'a function without parameters gets "null"',
    },
    "huggingface": {
        "reasoning_in_content": "DeepSeek-R1's think tags are in the text",
    },
    "mistral": {
        "content_not_string": "a thinking model's content is an array",
        "tool_type_missing": "a call has no type",
    },
    "ollama-cloud": {},
    "openrouter": {
        "n_ignored": "one choice, when two were asked for",
        "response_item_id_changes": "a reasoning item has a new id in the final output",
        "tool_arguments_empty": "a call has no arguments member",
        "truncation_unreported": 'arguments are cut, and the reason is "tool_calls"',
    },
    "perplexity": {"truncation_unreported": 'text is cut, and the reason is "stop"'},
    "xai": {},
    "z.ai": {},
}


@needs_traffic
class OtherProviders(unittest.TestCase):
    def test_each_fails_for_its_real_faults_and_no_others(self):
        for provider, real in REAL_FAILURES.items():
            with self.subTest(provider):
                findings = [finding for _, finding in server_findings(provider)]
                failures = {finding.code for finding in findings if finding.severity == "fail"}
                self.assertEqual(failures, set(real))
