"""One audit of the whole catalogue, and the commands that derive from it."""

import runpy
import unittest
from itertools import combinations

from llm_handshake.catalogue.registry import all_rules, all_topics
from llm_handshake.findings.settling import explains
from tests import ROOT
from tests.support import cli

DECLARED = [rule for topic in all_topics() for rule in topic.rules]
VERDICTS = {
    "request": {"fail"},
    "server": {"fail", "warn", "note"},
    "rejected": {"fail", "warn", "note"},
    "model": {"warn", "note"},
    "setup": {"fail", "warn"},
}


class CatalogueTest(unittest.TestCase):
    def test_every_rule_is_in_a_topic_and_fully_described(self):
        self.assertCountEqual([rule.code for rule in DECLARED], all_rules())
        for rule in DECLARED:
            with self.subTest(rule.code):
                self.assertRegex(rule.code, r"^[a-z0-9]+(_[a-z0-9]+)*$")
                self.assertIn(rule.severity, VERDICTS[rule.cause])
                self.assertTrue(
                    all(text.endswith(".") for text in (rule.message, rule.why, rule.fix))
                )
                self.assertTrue(rule.source and rule.bad and rule.good and rule.bad != rule.good)
                self.assertFalse(rule.any_client and rule.cause == "model")

    def test_no_two_rules_explain_each_other_away(self):
        pairs = combinations(DECLARED, 2)
        both = [(a.code, b.code) for a, b in pairs if explains(a, b) and explains(b, a)]
        self.assertEqual(both, [])

    def test_the_protocol_is_current(self):
        build = runpy.run_path(str(ROOT / "scripts" / "build_protocol.py"))["build"]
        written = (ROOT / "PROTOCOL.md").read_text(encoding="utf-8")
        self.assertTrue(written == build(), "run python scripts/build_protocol.py")


class ExplainTest(unittest.TestCase):
    def test_a_rule(self):
        ran, rule = cli("explain", "role_missing"), all_rules()["role_missing"]
        flowing = " ".join(ran.out.split())
        for part in (
            rule.message,
            rule.why,
            rule.fix,
            rule.bad,
            rule.good,
            rule.source,
            "missing role for choice 0",
        ):
            self.assertIn(part, flowing)

    def test_the_overview_has_every_rule_probe_and_group(self):
        words = set(cli("explain").out.split())
        self.assertLessEqual({*all_rules(), "tool-stream", "agent", "all"}, words)

    def test_a_group_and_a_typo(self):
        heading, probes = cli("explain", "core").out.split("\n\n")
        self.assertIn("core: a quick handshake", heading)
        self.assertEqual(len(probes.splitlines()), 7)
        ran = cli("explain", "role_mising")
        self.assertEqual(ran.code, 2)
        self.assertIn("did you mean 'role_missing'", ran.err)
