"""The output and gate options, and the compare and report commands."""

import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from unittest import mock

from llm_handshake.cli import main
from llm_handshake.cli.output import Delivery, add_gate_arguments, add_output_arguments
from llm_handshake.cli.parser import Parser
from llm_handshake.common.errors import InputError
from llm_handshake.report.model import Settings
from llm_handshake.reporting import load, render, save
from tests import test_reporting_saved as saved
from tests.samples import TARGET, UNHARMED, finding, report, result, varied

HEALTHY = report(result("a"), result("b"))
FAILING = report(result("a"), result("b", finding()))


def delivery(*argv):
    parser = Parser()
    add_output_arguments(parser)
    add_gate_arguments(parser)
    return Delivery(parser.parse_args(argv))


class Commands(saved.InFolder):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        save(HEALTHY, "healthy.json")
        save(FAILING, "failing.json")

    def capture(self, action, argument):
        self.out, self.err = io.StringIO(), io.StringIO()
        with redirect_stdout(self.out), redirect_stderr(self.err):
            return action(argument)

    def finish(self, run, line=""):
        return self.capture(delivery(*line.split()).finish, run)

    def main(self, line):
        return self.capture(main, line.split())

    def test_formats_are_paired_with_files(self):
        for line, shown, written in (
            ("", "text", {}),
            ("--format json", "json", {}),
            ("--format json --output -", "json", {}),
            ("--format junit --output /dev/stdout", "junit", {}),
            ("--output a.MD --output a.log", "text", {"a.MD": "markdown", "a.log": "text"}),
            ("--output a.txt --format json", "text", {"a.txt": "json"}),
            (
                "--format html --output x --format junit --output y",
                "text",
                {"x": "html", "y": "junit"},
            ),
            (
                "--output a.xml --format html --output z --format json --output -",
                "json",
                {"a.xml": "junit", "z": "html"},
            ),
            (
                "--output b.html --output b.json --format markdown",
                "markdown",
                {"b.html": "html", "b.json": "json"},
            ),
            (f"--output {os.devnull}", "text", {}),
        ):
            with self.subTest(line):
                self.assertEqual(self.finish(HEALTHY, line), 0)
                self.assertEqual(self.out.getvalue(), render(HEALTHY, shown))
                for name, format in written.items():
                    self.assertEqual((self.folder / name).read_text(), render(HEALTHY, format))

    def test_refused_before_any_request(self):
        save(replace(HEALTHY, interrupted=True), "partial.json")
        for line, message in (
            ("--format jsn", "did you mean 'json'"),
            ("--format json --format html", "only one format"),
            ("--output absent/r.json", "cannot write"),
            ("--output r.json --output ./r.json", "given twice"),
            ("--baseline healthy.json --output ./healthy.json", "would overwrite"),
            ("--baseline absent.json", "cannot read"),
            ("--baseline partial.json", "interrupted run"),
            ("--for nobody", "unknown client"),
            ("--min-score -1", "0 to 100"),
        ):
            with self.subTest(line), self.assertRaisesRegex(InputError, message):
                delivery(*line.split())

    def test_expectations(self):
        with self.assertRaisesRegex(InputError, "'c' is not among"):
            delivery("--require", "a,b", "--require", "c").expect(["a", "b"], TARGET, Settings())
        elsewhere = replace(TARGET, fingerprint="other")
        with self.assertRaisesRegex(InputError, "--baseline: .*--allow-target-change"):
            delivery("--baseline", "healthy.json").expect(["a"], elsewhere, Settings())
        delivery("--baseline", "healthy.json", "--allow-target-change").expect(
            ["a"], elsewhere, Settings()
        )

    def test_exit_codes_and_their_reasons(self):
        harmless = report(result("a", finding(clients=UNHARMED)))
        for run, line, code, said in (
            (HEALTHY, "--strict", 0, "^$"),
            (FAILING, "", 1, "^$"),
            (FAILING, "--for litellm", 1, "--for litellm is stopped by broken"),
            (harmless, "--for litellm", 0, "gate met: .*harm litellm"),
            (FAILING, "--baseline failing.json", 0, "gate met: .*known"),
            (
                FAILING,
                "--baseline healthy.json --strict",
                3,
                "regression against the baseline in b; --strict",
            ),
            (
                FAILING,
                "--baseline failing.json --require b",
                1,
                r"--require needs a pass from b \(fail\)",
            ),
            (
                FAILING,
                "--baseline failing.json --min-score 80",
                1,
                "score of 50 is below --min-score 80",
            ),
        ):
            with self.subTest(line):
                self.assertEqual(self.finish(run, line), code)
                self.assertRegex(self.err.getvalue(), said)

    def test_the_baseline_is_reported_where_it_can_be(self):
        self.finish(FAILING, "--baseline healthy.json --output r.md --output r.json")
        self.assertIn("1 regression", self.out.getvalue())
        self.assertIn("## Against the baseline", (self.folder / "r.md").read_text())
        self.assertEqual(load("r.json"), FAILING)

    def test_an_interrupted_run_replaces_nothing(self):
        partial = replace(FAILING, interrupted=True)
        self.assertEqual(self.finish(partial, "--output healthy.json --output new.json"), 130)
        self.assertEqual((load("healthy.json"), load("new.json")), (HEALTHY, partial))
        self.assertIn("results so far", self.out.getvalue())

    def test_results_survive_a_failed_write(self):
        with (
            mock.patch("os.fsync", side_effect=[OSError(28, "No space left"), None]),
            self.assertRaisesRegex(InputError, "cannot write r.html: No space left"),
        ):
            self.finish(FAILING, "--output r.html --output r.json")
        self.assertEqual((self.out.getvalue(), load("r.json")), (render(FAILING), FAILING))

    def test_files_survive_a_closed_pipe(self):
        closed = mock.Mock(**{"write.side_effect": BrokenPipeError, "isatty.return_value": False})
        with redirect_stdout(closed), self.assertRaises(BrokenPipeError):
            delivery("--output", "r.json").finish(FAILING)
        self.assertEqual(load("r.json"), FAILING)

    def test_narrow_encodings(self):
        save(report(result("\u4e2d")), "r.json")
        for format, expected in (
            ("text", b"\\u4e2d"),
            ("markdown", "\u4e2d".encode()),
            ("html", b"&#20013;"),
        ):
            for encoding in ("ascii", "cp1252"):
                with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)) as stdout:
                    self.assertEqual(main(["report", "r.json", "--format", format]), 0)
                self.assertIn(expected, stdout.buffer.getvalue())

    def test_compare(self):
        self.assertEqual(self.main("compare failing.json healthy.json"), 0)
        self.assertEqual(self.main("compare healthy.json failing.json --format json"), 3)
        self.assertTrue(json.loads(self.out.getvalue())["regressed"])

    def test_report(self):
        save(varied(), "r.json")
        self.assertEqual(self.main("report r.json --verbose"), 0)
        self.assertEqual(self.out.getvalue(), render(varied(), verbose=True))
        self.assertEqual(self.main("report healthy.json failing.json --differences"), 0)
        self.assertRegex(self.out.getvalue(), r"failing.json\nb +pass +fail\n")

    def test_mistakes(self):
        for line, message in (
            ("compare healthy.json failing.json --output failing.json", "would overwrite"),
            ("compare healthy.json failing.json --output r.html", "html format is not available"),
            ("compare healthy.json failing.json --max-cost-increase 5", "no cost"),
            ("report healthy.json --output healthy.json", "would overwrite"),
            ("report healthy.json --differences", "at least two"),
        ):
            with self.subTest(line):
                self.assertEqual(self.main(line), 2)
                self.assertIn(message, self.err.getvalue())
