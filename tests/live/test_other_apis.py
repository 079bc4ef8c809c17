"""The APIs besides chat, on real servers."""

import unittest

from tests.live import check_live

LLAMA_STREAM = {"truncation_unreported", "response_index_missing"}


class OtherApiTests(unittest.TestCase):
    def found(self, report, severity="fail"):
        return {
            f.code for result in report.results for f in result.findings if f.severity == severity
        }

    def test_llama_responses(self):
        report = check_live("llama-tools", "responses-limit,responses-json")
        self.assertEqual(self.found(report), {*LLAMA_STREAM, "response_format_ignored"})
        self.assertIn("response_sequence_missing", self.found(report, "warn"))

    def test_llama_streamed_calls_are_told_apart(self):
        report = check_live("llama-tools", "responses-tool-stream")
        self.assertFalse(
            self.found(report) & {"response_item_id_changes", "response_event_after_done"}
        )

    def test_ollama_responses(self):
        report = check_live("ollama", "responses-limit,responses-previous")
        self.assertEqual(self.found(report), {"truncation_unreported", "previous_response_ignored"})

    def test_litellm_responses(self):
        report = check_live("litellm", "responses-limit")
        self.assertEqual(self.found(report), LLAMA_STREAM)
        self.assertIn("response_event_line", self.found(report, "warn"))

    def test_embeddings(self):
        for name, failures in (
            ("llama-embed", {"dimensions_ignored"}),
            ("ollama", set()),
            ("litellm", set()),
        ):
            with self.subTest(name):
                self.assertEqual(
                    self.found(check_live(name, "embeddings", embedding_model="minilm")), failures
                )

    def test_rerank(self):
        for name in ("llama-rerank", "litellm"):
            with self.subTest(name):
                self.assertEqual(
                    self.found(check_live(name, "rerank", rerank_model="reranker")), set()
                )

    def test_legacy_completions(self):
        expected = {
            "llama-tools": {"completion_logprobs_layout", "echo_ignored"},
            "ollama": {"logprobs_ignored"},
        }
        for name, failures in expected.items():
            with self.subTest(name):
                report = check_live(name, "completions")
                self.assertEqual(self.found(report), failures)
                repeats_usage = "usage_repeated" in self.found(report, "warn")
                self.assertEqual(repeats_usage, name == "ollama")

    def test_ollama_route_map(self):
        statuses = {
            result.probe: result.status for result in check_live("ollama", "routes").results
        }
        routes = ("route-chat-completions", "route-responses", "route-audio-speech", "route-rerank")
        self.assertEqual([statuses[route] for route in routes], ["pass", "pass", "warn", "skip"])
