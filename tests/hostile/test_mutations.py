"""Every mutation of every reply gives a report, even where another reply has the same member."""

import unittest

from llm_handshake import reporting
from tests.hostile.mutations import EMPTY_VALUES, VALUES, mutations
from tests.hostile.replay import KEY, report_with
from tests.test_leaks import PATH, WORDS, leaked

EXTREMES = {"huge": 10**400, "vast": 1e308, "negative": -1, "half a character": "\ud800"}


class MutationTests(unittest.TestCase):
    def test_no_rule_excerpt_or_report_crashes(self):
        for mutation in mutations(VALUES | EMPTY_VALUES | EXTREMES):
            with self.subTest(mutation.place, change=mutation.change, step=mutation.step):
                report = report_with(mutation.step, mutation.reply())
                self.assertIn(
                    mutation.step, reporting.render(report, verbose=True).encode().decode()
                )

    def test_no_member_carries_the_key_or_without_evidence_any_text_into_a_report(self):
        for mutation in mutations({"the key": f"{KEY} {WORDS} {PATH}"}):
            with self.subTest(mutation.place, step=mutation.step):
                self.assertEqual(leaked(repr(report_with(mutation.step, mutation.reply()))), [])
                self.assertNotIn(
                    "zebra",
                    repr(report_with(mutation.step, mutation.reply(), evidence=False)).lower(),
                )
