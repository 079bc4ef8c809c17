"""Many recordings provoke an error on purpose. Each is a finding, and has its real cause."""

import unittest

from .recordings import needs_traffic, results

PROVIDERS = ("openai", "deepseek", "groq", "mistral", "openrouter", "xai")


def errors(provider):
    return [
        result
        for result in results(provider)
        if any((request.status or 0) >= 400 for request in result.requests)
    ]


@needs_traffic
class Errors(unittest.TestCase):
    def test_no_error_passes(self):
        for provider in PROVIDERS:
            with self.subTest(provider):
                statuses = {result.status for result in errors(provider)}
                self.assertTrue(statuses)
                self.assertLessEqual(statuses, {"warn", "fail"})

    def test_openai_refuses_only_the_two_roles_that_its_errors_name(self):
        found = {finding.code for result in errors("openai") for finding in result.findings}
        others = {"key_rejected", "model_rejected", "request_rejected"}
        self.assertEqual(found - others, {"system_role_rejected", "developer_role_rejected"})
