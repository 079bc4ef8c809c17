"""The model's luck is never a regression, and a new fault of the server always is."""

import random
import shutil
import unittest
from dataclasses import replace

from llm_handshake.engine.merge import merge_passes
from llm_handshake.mock import MockServer, faults
from llm_handshake.report.model import Settings
from llm_handshake.verdicts.comparison import differences
from llm_handshake.verdicts.luck import Rate, has_risen
from tests import ROOT
from tests.samples import finding, report, request, result, skipped
from tests.terminal import TerminalCase

NO_CALL = finding("no_tool_call", "warn", "model")
BAD_ARGUMENTS = finding("tool_arguments", path="choices[0].message.tool_calls[0].arguments")
BAD_STREAMED_ARGUMENTS = replace(BAD_ARGUMENTS, path="choices[0].delta.tool_calls[0].arguments")
NO_DONE = finding("done_missing", "warn", path="data")
REFUSED = finding("request_rejected", cause="rejected", path="tools")


def regressions(before, after, repeat=1, **options):
    old, new = (report(*results, settings=Settings(repeat=repeat)) for results in (before, after))
    changes = differences(old, new, as_baseline=True, **options).changes
    return {change.probe: change.regression for change in changes if change.regression}


def answered(probe, found, status):
    return result(probe, found, requests=(request(probe, status=status),))


class Luck(unittest.TestCase):
    def assert_no_regression(self, before, after):
        for clients in ((), ("litellm",)):
            self.assertEqual(regressions(before, after, clients=clients), {})

    def test_a_probe_that_became_inconclusive(self):
        self.assert_no_regression([result("tools")], [result("tools", NO_CALL)])
        self.assert_no_regression([result("tools", BAD_ARGUMENTS)], [result("tools", NO_CALL)])

    def test_a_note_that_something_is_unproven(self):
        unproven = finding("input_unproven", "note", clients={"litellm": "raises"})
        self.assert_no_regression([result("a")], [result("a", unproven), result("b", unproven)])

    def test_probes_skipped_because_of_that(self):
        self.assert_no_regression(
            [result("tools"), result("turn")],
            [result("tools", NO_CALL), skipped("turn", "needs tools, which had no_tool_call")],
        )

    def test_probes_skipped_because_a_known_fault_showed(self):
        known = result("other", BAD_ARGUMENTS)
        turn = skipped("turn", "nothing to judge, because of tool_arguments")
        self.assert_no_regression(
            [known, result("tools"), result("turn")], [known, result("tools", BAD_ARGUMENTS), turn]
        )

    def test_a_code_known_from_another_probe(self):
        self.assert_no_regression(
            [result("tools", BAD_ARGUMENTS), result("stream")],
            [result("tools"), result("stream", BAD_STREAMED_ARGUMENTS)],
        )

    def test_a_probe_that_was_inconclusive_or_skipped_in_the_baseline(self):
        self.assert_no_regression(
            [result("tools", NO_CALL), skipped("turn", "needs tools, which had no_tool_call")],
            [result("tools", BAD_ARGUMENTS), result("turn", REFUSED)],
        )

    def test_a_second_turn_that_the_baseline_never_sent(self):
        first, second = request("first"), request("second", status=400)
        self.assert_no_regression(
            [result("turn", NO_CALL, requests=(first,))],
            [result("turn", replace(REFUSED, request=1), requests=(first, second))],
        )


class NewFaults(unittest.TestCase):
    def test_beside_an_inconclusive_result(self):
        for old, new in (
            (result("a"), result("a", NO_CALL, NO_DONE)),
            (result("a", NO_CALL), result("a", NO_CALL, BAD_ARGUMENTS)),
            (result("a", NO_CALL), result("a", NO_DONE)),
            (answered("a", NO_CALL, 200), answered("a", REFUSED, 400)),
        ):
            with self.subTest(old=old, new=new):
                self.assertEqual(list(regressions([old], [new])), ["a"])

    def test_a_known_code_does_not_excuse_everything(self):
        missing, error = finding("field_missing", path="id"), finding("server_error")
        for known, new in (
            (answered("a", REFUSED, 400), answered("b", REFUSED, 400)),
            (answered("a", error, 500), answered("b", error, 500)),
            (result("a", missing), result("b", replace(missing, path="model"))),
            (result("a", NO_DONE), result("b", replace(NO_DONE, severity="fail"))),
        ):
            with self.subTest(new):
                self.assertEqual(list(regressions([known, result("b")], [known, new])), ["b"])

    def test_a_skip_that_the_server_caused(self):
        others = [result("a", REFUSED), result("b", NO_CALL)]
        turn = skipped("turn", "needs a, which had request_rejected")
        self.assertEqual(
            regressions([*others, result("turn")], [*others, turn]), {"turn": "now skipped"}
        )

    def test_a_fix_may_uncover_a_warning_unless_it_breaks_a_client(self):
        before = [result("a", BAD_ARGUMENTS)]
        self.assertEqual(regressions(before, [result("a", NO_DONE)]), {})
        for severity in ("warn", "note"):
            harmful = replace(NO_DONE, severity=severity, clients={"litellm": "raises"})
            self.assertEqual(list(regressions(before, [result("a", harmful)])), ["a"])


class Frequency(unittest.TestCase):
    def test_what_is_a_rise(self):
        for before, after, risen in (
            ((1, 20), (20, 20), True),
            ((1, 20), (15, 20), True),
            ((1, 5), (5, 5), True),
            ((1, 20), (3, 3), True),
            ((1, 20), (4, 20), False),
            ((1, 20), (1, 1), False),
            ((1, 3), (3, 3), False),
            ((17, 20), (20, 20), False),
            ((20, 20), (1, 20), False),
            ((1, 2**60), (2**60, 2**60), False),
        ):
            with self.subTest(before=before, after=after):
                self.assertEqual(has_risen(Rate(*before), Rate(*after)), risen)

    def test_an_unchanged_rate_is_almost_never_a_rise(self):
        dice = random.Random(12)

        def sample(chance):
            return Rate(sum(dice.random() < chance for _ in range(20)), 20)

        chances = [dice.random() for _ in range(2000)]
        alarms = sum(has_risen(sample(chance), sample(chance)) for chance in chances)
        self.assertLessEqual(alarms, 10)

    def test_runs_without_evidence_do_not_count(self):
        rare, always = (replace(BAD_ARGUMENTS, runs=runs) for runs in (1, 20))
        after = [result("a", always)]
        self.assertEqual(
            regressions([result("a", rare)], after, 20),
            {"a": "tool_arguments rose from 1 of 20 to 20 of 20"},
        )
        self.assertEqual(regressions([result("a", rare, replace(NO_CALL, runs=19))], after, 20), {})
        self.assertEqual(regressions([result("a", rare, runs=1)], after, 20), {})

    def test_a_code_known_elsewhere_that_is_now_constant_here(self):
        known = result("a", NO_DONE)
        after = [known, result("b", replace(NO_DONE, runs=20))]
        self.assertEqual(list(regressions([known, result("b")], after, 20)), ["b"])

    def test_merging_counts_the_runs_and_keeps_the_worst(self):
        passes = [
            [answered("a", NO_DONE, 200)],
            [skipped("a")],
            [answered("a", replace(NO_DONE, severity="fail"), 200)],
        ]
        (merged,) = merge_passes(passes)
        self.assertEqual((merged.status, merged.runs, merged.findings[0].runs), ("fail", 2, 2))


class ThroughTheCommandLine(TerminalCase):
    def check(self, server, probes, *more):
        endpoint = ("--base-url", server.base_url, "--model", "mock-chat", "--no-auth")
        return self.main("check", *endpoint, "--allow-inference", "--probes", probes, *more)

    def against_baseline(self, before, after, probes, *more):
        with MockServer(before) as server:
            self.check(server, probes, *more, "--output", "baseline.json")
            server.faults = MockServer(after).faults
            return self.check(server, probes, *more, "--baseline", "baseline.json")

    def test_a_warning_gains_one_that_breaks_a_client(self):
        code = self.against_baseline(
            ["done-missing"], ["done-missing", "role-on-every-chunk"], "stream"
        )
        self.assertEqual(code, 3)
        self.assertIn("regression (new warning)", self.out)

    def test_a_rare_fault_becomes_constant(self):
        always, chances = faults.lookup("done-missing"), [True]

        def once(target, request):
            if chances and chances.pop():
                always.edit(target, request)

        code = self.against_baseline(
            [always._replace(edit=once)], [always], "stream", "--repeat", 20
        )
        self.assertEqual(code, 3)
        self.assertIn("done_missing rose from 1 of 20 to 20 of 20", self.out)

    def test_a_model_that_does_worse_or_better(self):
        probes = "core,agent"
        for unlucky in ("model-declines-optional-tool", "botched-call-as-error"):
            with self.subTest(unlucky):
                self.assertEqual(self.against_baseline([], [unlucky], probes), 0, self.out)
                self.assertIn("may be the model's luck", self.err)
                self.assertRegex(self.out, r"No regression; \d+ changes? not counted")
                self.assertEqual(self.against_baseline([unlucky], [], probes), 0, self.out)

    def test_captures_are_matched_whatever_their_names(self):
        recordings = ROOT / "fixtures/recordings"
        for name in ("monday", "tuesday"):
            shutil.copy(recordings / "ollama-tools/stream.http", f"{name}-stream.http")
            shutil.copy(recordings / "llama-tools/chat.http", f"{name}-chat.http")
        shutil.copy(recordings / "llama-tools/stream_usage.http", "sound-stream.http")
        self.main("inspect", "monday-stream.http", "monday-chat.http", "--output", "monday.json")
        self.main("inspect", "sound-stream.http", "monday-chat.http", "--output", "sound.json")
        tuesday = ("inspect", "tuesday-chat.http", "tuesday-stream.http")
        self.assertEqual(self.main(*tuesday, "--baseline", "monday.json", "--output", "t.json"), 0)
        self.assertEqual(self.main("compare", "monday.json", "t.json"), 0)
        self.assertIn("2 probes unchanged", self.out)
        self.assertEqual(self.main("compare", "sound.json", "t.json"), 3)
        self.assertEqual(self.main(*tuesday[:2], "--baseline", "monday.json"), 3)
        self.assertIn("now missing", self.out)
