"""Errors as hosted providers word them are put down to their real cause."""

import unittest

from llm_handshake import Config, run_checks
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import Fault
from llm_handshake.mock.messages import refusal


def run(probes, edit, route="/chat/completions", **settings):
    fault = Fault("provider", "", "", "request", route, frozenset(), (), edit)
    with MockServer([fault], **settings) as mock:
        report = run_checks(
            Config(base_url=mock.base_url, model="mock-chat", probes=probes, allow_inference=True)
        )
        return {finding.code for result in report.results for finding in result.findings}, len(
            mock.requests
        )


def refusing(member, message, status=400):
    def edit(body, request):
        if member in body:
            raise refusal(message, status)

    return edit


class ProviderErrorTest(unittest.TestCase):
    def test_each_names_its_cause(self):
        cases = [
            ("model_rejected", "chat", "model", "model_decommissioned: it was retired"),
            ("n_rejected", "n", "n", "[{'msg': 'must be 1', 'input': {'max_tokens': 16, 'n': 2}}]"),
            ("vendor_fields_required", "tool-auto", "tools", "Missing `reasoning_content` field"),
        ]
        for code, probe, member, message in cases:
            with self.subTest(code):
                self.assertEqual(run(("chat", probe), refusing(member, message))[0], {code})

    def test_an_api_that_is_switched_off_is_absent(self):
        edit = refusing("prompt", "completions api is only available when using beta api")
        self.assertEqual(run(("completions",), edit, "/completions")[0], {"completions_absent"})

    def test_a_501_on_the_first_request_stops_the_run(self):
        self.assertEqual(
            run(("core",), refusing("model", "Not implemented", 501)), ({"request_rejected"}, 2)
        )

    def test_reasoning_past_the_limit_shows_that_it_is_ignored(self):
        codes, _ = run(
            ("token-limit-other",),
            lambda body, _: body.pop("max_completion_tokens", None),
            thinking=5000,
        )
        self.assertEqual(codes, {"token_limit_ignored"})
