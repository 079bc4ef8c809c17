"""Comparison of two reports, and the matrix of several."""

import json
import unittest
from dataclasses import replace

from llm_handshake.common.errors import InputError
from llm_handshake.formats.changes import render_comparison
from llm_handshake.formats.matrix import build_matrix, render_matrix
from llm_handshake.report.model import Settings, Totals
from llm_handshake.reporting import compare
from llm_handshake.verdicts.comparison import differences
from tests.samples import TARGET, UNHARMED, finding, report, result, skipped

FAILURE, WARNING, IGNORED = finding(), finding("odd", "warn"), finding(ignored=True)
PASSED, WARNED, FAILED = result("a"), result("a", WARNING), result("a", FAILURE)


def why(old, new, **options):
    changes = differences(
        report(*filter(None, [old])), report(*filter(None, [new])), **options
    ).changes
    return "".join(change.regression for change in changes)


class Regressions(unittest.TestCase):
    def test_what_counts(self):
        for old, new, expected in (
            (PASSED, WARNED, "lower status"),
            (WARNED, FAILED, "lower status"),
            (PASSED, result("a", finding("cut", "warn", "model")), ""),
            (FAILED, skipped("a"), "now skipped"),
            (PASSED, None, "now missing"),
            (FAILED, result("a", FAILURE, finding("other")), "new failure"),
            (FAILED, result("a", finding(path="elsewhere")), "new failure"),
            (FAILED, result("a", FAILURE, WARNING), "new warning"),
            (
                result("a", finding(path="calls[0].id")),
                result("a", finding(path="calls[1].id", seen="x", event=3)),
                "",
            ),
            (FAILED, WARNED, ""),
            (skipped("a"), skipped("a"), ""),
            (PASSED, result("a", finding(severity="note"), metrics={"duration_ms": 9e6}), ""),
        ):
            with self.subTest(old=old, new=new):
                self.assertEqual(why(old, new), expected)

    def test_a_baseline_excuses_only_what_it_knows(self):
        for old in (None, skipped("a")):
            self.assertEqual(
                [why(old, FAILED), why(old, FAILED, as_baseline=True)], ["", "new failure"]
            )
            self.assertEqual(why(old, WARNED, as_baseline=True), "")

    def test_ignored_findings(self):
        self.assertEqual(why(PASSED, result("a", IGNORED)), "")
        self.assertEqual(why(result("a", IGNORED), FAILED), "")
        self.assertEqual(why(FAILED, result("a", IGNORED, WARNING)), "new warning")

    def test_named_clients(self):
        harmful = finding("odd", "warn", clients={"litellm": "raises"})
        self.assertEqual(
            why(PASSED, result("a", finding(clients=UNHARMED)), clients=["litellm"]), ""
        )
        self.assertEqual(
            why(FAILED, result("a", FAILURE, harmful), clients=["litellm"]), "new for these clients"
        )

    def test_only_what_could_be_seen_is_fixed(self):
        for new, fixed in (
            (PASSED, (FAILURE,)),
            (skipped("a"), ()),
            (result("a", finding("down", cause="setup")), ()),
        ):
            self.assertEqual(compare(report(FAILED), report(new)).changes[0].fixed, fixed)

    def test_incomparable(self):
        for change, message in (
            ({"suite_version": 99}, "suite versions"),
            ({"kind": "inspect"}, "kinds"),
            ({"settings": Settings(max_output_tokens=64)}, r"--max-output-tokens \(128 and 64\)"),
            (
                {"settings": Settings(token_limit_field="max_completion_tokens")},
                "--token-limit-field",
            ),
            ({"results": (PASSED, PASSED)}, "two results for 'a'"),
        ):
            with self.subTest(message), self.assertRaisesRegex(InputError, message):
                compare(report(PASSED), replace(report(PASSED), **change), allow_target_change=True)

    def test_another_target_needs_leave(self):
        before = report(PASSED, target=replace(TARGET, other_models={"embedding": "e1"}))
        for change in ({"fingerprint": "other"}, {"other_models": {"embedding": "e2"}}):
            after = report(PASSED, target=replace(TARGET, **change))
            with self.assertRaisesRegex(InputError, "--allow-target-change"):
                compare(before, after)
            self.assertFalse(compare(before, after, allow_target_change=True).regressed)
        relabelled = report(
            PASSED, target=replace(TARGET, name="new"), settings=Settings(timeout=1, concurrency=1)
        )
        self.assertFalse(compare(before, relabelled).regressed)

    def test_cost_gates_only_when_asked(self):
        before, after = (report(PASSED, totals=Totals(cost=cost)) for cost in (0.1, 0.11))
        regressed = [
            compare(before, after, max_cost_increase=rise).regressed for rise in (None, 10, 9, 0)
        ]
        self.assertEqual(regressed, [False, False, True, True])
        self.assertIn(
            "0.1 before, 0.11 after: the limit of +0% is not met",
            render_comparison(compare(before, after, max_cost_increase=0), "text"),
        )
        for totals, rise, message in (
            (Totals(), 5, "--input-price"),
            (after.totals, -1, "at least 0"),
        ):
            with self.assertRaisesRegex(InputError, message):
                compare(before, report(PASSED, totals=totals), max_cost_increase=rise)

    def test_missing_usage_is_never_free(self):
        before = report(PASSED, totals=Totals(cost=0.1, usage_unknown=2))
        for unknown, regressed in ((1, False), (2, False), (3, True)):
            after = report(PASSED, totals=Totals(cost=0.05, usage_unknown=unknown))
            comparison = compare(before, after, max_cost_increase=5)
            self.assertEqual(comparison.regressed, regressed)
            self.assertIn(
                f"unknown cost: 2 before, {unknown} after", render_comparison(comparison, "text")
            )

    def test_rendering(self):
        comparison = compare(
            report(result("better", WARNING), result("same"), result("worse")),
            report(result("better"), result("same"), result("worse", finding(path="id"))),
        )
        self.assertEqual(
            render_comparison(comparison, "text"),
            """\
Comparison: small-chat at https://llm.example.com

  worse   pass  ->  fail  regression (lower status)
  better  warn  ->  pass

new    broken: The message of broken. (fail; at id; in worse)
fixed  odd: The message of odd. (warn; in better)

1 regression; 1 probe unchanged
""",
        )
        self.assertIn(
            "| worse | pass | fail | regression (lower status) |",
            render_comparison(comparison, "markdown"),
        )
        document = json.loads(render_comparison(comparison, "json"))
        self.assertEqual(
            (document["regressed"], document["changes"][1]["new"][0]["code"]), (True, "broken")
        )


class Matrix(unittest.TestCase):
    NAMED = (
        ("runs/one.json", report(result("a"), result("b", WARNING), result("t", feature="tools"))),
        (
            "two.json",
            report(result("a"), result("b", finding("other", "warn")), result("c", FAILURE)),
        ),
        (
            "3.json",
            report(
                result("a"),
                target=replace(TARGET, name="edge", server_version="2"),
                interrupted=True,
            ),
        ),
    )

    def test_columns_are_told_apart(self):
        matrix = build_matrix(self.NAMED)
        self.assertEqual(
            [column.label for column in matrix.columns], ["one.json", "two.json", "edge 2"]
        )
        self.assertEqual([row.probe for row in matrix.rows], ["a", "b", "c", "t"])
        self.assertRegex(
            " ".join(matrix.notes), "supplied by the user.*different probes.*interrupted"
        )

    def test_differences_include_the_reasons_for_a_status(self):
        self.assertEqual(
            [row.probe for row in build_matrix(self.NAMED[:2], True).rows], ["b", "c", "t"]
        )

    def test_rendering(self):
        matrix = build_matrix(self.NAMED[:2])
        self.assertRegex(render_matrix(matrix, "text"), r"\nc +- +fail\n")
        self.assertIn("| b | warn (odd) | warn (other) |", render_matrix(matrix, "markdown"))
        self.assertIn("<h1>one.json vs two.json</h1>", render_matrix(matrix, "html"))
        cells = json.loads(render_matrix(matrix, "json"))["rows"][2]["cells"]
        self.assertEqual(cells, [None, {"status": "fail", "standing": "fail", "codes": ["broken"]}])
