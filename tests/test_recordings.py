"""The verdicts on real servers' replies, in fixtures/recordings."""

import unittest

from llm_handshake import inspect_capture
from tests import ROOT

FOLDER = ROOT / "fixtures" / "recordings"

# llama-server's Responses objects are sparse, and LiteLLM passes them on.
SPARSE = "response_settings_missing response_usage_details_missing response_nulls_omitted"
SPARSE_STREAM = (
    f"{SPARSE} field_missing response_index_missing response_sequence_missing"
    " response_annotations_missing"
)
# What the reply shows alone, and what its request adds.
VERDICTS = {
    "litellm/auth_missing": ("server_error", ""),  # 500, in plain text
    "litellm/responses_stream": (
        f"{SPARSE_STREAM} response_event_line",
        "truncation_unreported",
    ),  # no event: lines
    "litellm/stream_usage": ("usage_chunk_has_choices", ""),
    "llama-embed/embeddings": ("", ""),
    "llama-embed/embeddings_dimensions": (
        "",
        "dimensions_ignored",
    ),  # 384 numbers for "dimensions": 8
    "llama-rerank/rerank": ("", ""),  # negative scores are allowed
    "llama-tools/chat": ("", ""),
    "llama-tools/empty_messages": ("", "invalid_request_accepted"),
    "llama-tools/json_object_prose": ("", "response_format_ignored"),
    "llama-tools/models": ("", ""),
    "llama-tools/responses": (
        SPARSE,
        "truncation_unreported",
    ),  # stops mid-word at 16 of 16 tokens: "completed"
    "llama-tools/responses_stream": (SPARSE_STREAM, "truncation_unreported"),
    "llama-tools/stream_usage": ("", ""),
    "llama-tools/tool_fewshot_named_other": (
        "",
        "tool_choice_ignored",
    ),  # get_weather, when get_time was forced
    "llama-tools/tool_fewshot_none": ("", "tool_markup_leaked"),  # <tool_call> in the text
    "nginx/stream_gzip": ("", ""),  # still compressed; its buffering cannot be seen without times
    "ollama-tools/max_completion_tokens_1": ("", "token_limit_ignored"),  # 18 tokens
    "ollama-tools/n2": ("", "n_ignored"),
    "ollama-tools/responses": ("", "truncation_unreported"),
    "ollama-tools/stream": ("role_repeated", ""),
    "ollama-tools/unknown_model": ("model_rejected", ""),  # a proper 404
}
# Here the request changes the verdict: it shows whose mistake the 500 is.
MALFORMED = "llama-tools/malformed_json"


def verdict(name, with_request):
    request = FOLDER / f"{name}.request.json" if with_request else None
    (result,) = inspect_capture(FOLDER / f"{name}.http", request, evidence=True).results
    return {finding.code for finding in result.findings}


class RecordingTests(unittest.TestCase):
    def test_each_has_its_verdict(self):
        for name, (alone, added) in VERDICTS.items():
            with self.subTest(name):
                self.assertEqual(verdict(name, False), set(alone.split()))
                self.assertEqual(verdict(name, True), {*alone.split(), *added.split()})

    def test_a_malformed_request(self):
        self.assertEqual(verdict(MALFORMED, False), {"server_error"})
        self.assertEqual(verdict(MALFORMED, True), {"client_mistake_as_5xx", "error_code_type"})

    def test_none_is_without_a_verdict(self):
        names = {f"{path.parent.name}/{path.stem}" for path in FOLDER.glob("*/*.http")}
        self.assertEqual(names, {*VERDICTS, MALFORMED})
