"""A bench's statistics, gate and comparison, from timings that are known."""

import random
import unittest
from dataclasses import replace

from llm_handshake import InputError, reporting
from llm_handshake.bench import BenchReport, Thresholds, Tolerance, compare_benches
from llm_handshake.bench.figures import Bin, figures_of, histogram, percentile, spread_of
from llm_handshake.bench.formats.changes import render_bench_comparison
from llm_handshake.bench.model import Sample, Workload
from llm_handshake.bench.results import sample_of
from llm_handshake.http.exchange import Event, Exchange
from llm_handshake.report.model import Settings
from llm_handshake.wire.reply import Reply
from tests.samples import AWKWARD, TARGET, finding, report, result
from tests.support import api_named


def samples(count=20, scale=1.0, tokens=4):
    """Two at a time, each 200 ms long, with the first token after 101, 102, ... ms."""
    return [
        Sample(n // 2 * 200 * scale, 200 * scale, (101 + n) * scale, (10 * scale,) * 3, tokens)
        for n in range(count)
    ]


def failed(kind="server_error"):
    return Sample(0, 5, error=kind)


def bench(timed=None, findings=(), warm_up=(), **fields):
    timed = samples() if timed is None else timed
    given = {
        "target": TARGET,
        "workload": Workload(20, 3),
        "settings": Settings(concurrency=2, repeat=len(timed)),
    }
    results = (result("warm-up", *warm_up), result("bench", *findings))
    return BenchReport(results, samples=tuple(timed), **given | fields)


class Statistics(unittest.TestCase):
    def test_a_sample_times_only_the_events_that_carry_output(self):
        def event(delta, at):
            return Event(b'{"choices":[{"index":0,"delta":%b}]}' % delta, at=at)

        events = [event(b'{"role":"assistant"}', 0.05), event(b'{"reasoning_content":"hm"}', 0.1)]
        events += [
            event(b'{"content":"a"}', 0.11),
            event(b'{"content":"b"}', 0.135),
            event(b"{}", 0.2),
        ]
        usage = Event(b'{"choices":[],"usage":{"prompt_tokens":3,"completion_tokens":9}}', at=0.2)
        for given, expected in (
            ([*events, usage], Sample(1500, 250, 100, (10, 25), 9)),
            (events, Sample(1500, 250, 100, (10, 25), None)),
            (events[:1], Sample(1500, 250, error="no_output")),
        ):
            reply = Reply(Exchange(None, 200, events=given, duration=0.25), api_named("chat"))
            self.assertEqual(sample_of(reply, [], 1.5), expected)

    def test_figures_leave_errors_out(self):
        figures = figures_of([*samples(), failed()._replace(start_ms=2000, total_ms=2000)])
        self.assertEqual(figures.latency["first_token_ms"], (20, 101, 110, 119, 120, 120, ("p99",)))
        self.assertEqual(figures.latency["between_tokens_ms"][:3], (60, 10, 10))
        self.assertEqual(figures.latency["total_ms"].max, 200)
        self.assertEqual((figures.timed, figures.errors), (20, {"server_error": 1}))
        self.assertEqual((figures.tokens_per_second, figures.overall_tokens_per_second), (20, 20))
        self.assertEqual((figures.peak_concurrency, figures.mean_concurrency), (2, 1.5))

    def test_speed_is_unknown_when_any_usage_is_missing(self):
        for given in ([*samples(), *samples(1, tokens=None)], [], [Sample(0, 0, 0, (), 5)]):
            figures = figures_of(given)
            self.assertEqual(
                (figures.tokens_per_second, figures.overall_tokens_per_second), (None, None)
            )

    def test_the_sample_that_each_percentile_needs(self):
        lacking = {
            1: ("p50", "p95", "p99"),
            2: ("p95", "p99"),
            19: ("p95", "p99"),
            20: ("p99",),
            99: ("p99",),
            100: (),
        }
        for count, expected in lacking.items():
            self.assertEqual(spread_of(range(count)).too_few_for, expected)

    def test_percentiles_and_bins_of_any_sample(self):
        chance = random.Random(8)
        for _ in range(200):
            scale = 10 ** chance.randint(-1, 6)
            values = sorted(
                round(chance.random() * scale, 2) for _ in range(chance.randint(1, 120))
            )
            for percent in (50, 95, 99):
                least = next(
                    v for v in values if sum(w <= v for w in values) * 100 >= percent * len(values)
                )
                self.assertEqual(percentile(values, percent), least)
            bins = histogram(values, 8)
            self.assertLessEqual(len(bins), 8)
            self.assertEqual(
                [one.observations for one in bins],
                [sum(b.low <= v < b.high for v in values) for b in bins],
            )
            self.assertEqual(sum(one.observations for one in bins), len(values))

    def test_bins_have_round_bounds(self):
        self.assertEqual(histogram([101, 120, 199], 3), [Bin(100, 150, 2), Bin(150, 200, 1)])


class Gate(unittest.TestCase):
    def assert_unmet(self, thresholds, run, *phrases):
        reasons = thresholds.unmet(run)
        self.assertEqual(len(reasons), len(phrases), reasons)
        for reason, phrase in zip(reasons, phrases, strict=True):
            self.assertIn(phrase, reason)

    def test_a_threshold_is_met_at_its_value_and_not_past_it(self):
        self.assert_unmet(Thresholds(119, 10, 200, min_tokens_per_second=20), bench())
        self.assert_unmet(Thresholds(110, percentile=50), bench())
        tight = Thresholds(118.9, 9.9, 199.9, min_tokens_per_second=20.1)
        self.assert_unmet(
            tight,
            bench(),
            "first token is 119 ms",
            "tokens is 10 ms",
            "time is 200 ms",
            "made 20 tokens",
        )

    def test_what_cannot_be_judged_does_not_pass(self):
        self.assert_unmet(
            Thresholds(999, percentile=99), bench(), "p99 needs 100 observations, and there are 20"
        )
        self.assert_unmet(
            Thresholds(min_tokens_per_second=0), bench(samples(tokens=None)), "unknown"
        )
        self.assert_unmet(
            Thresholds(999, min_tokens_per_second=0), bench(narrowed=True), "narrowed", "narrowed"
        )
        self.assert_unmet(Thresholds(), bench(samples(5), stopped="interrupted"), "only 5 of 20")
        self.assert_unmet(
            Thresholds(max_error_rate=100), bench([failed()] * 20), "no request could be timed"
        )

    def test_errors_answer_to_the_error_rate(self):
        error = finding("server_error")
        flaky = bench([*samples(19), failed()], [error])
        self.assert_unmet(Thresholds(), flaky, "1 of 20 requests were errors")
        self.assert_unmet(Thresholds(max_error_rate=5), flaky)
        self.assert_unmet(Thresholds(), bench(flaky.samples, [replace(error, ignored=True)]))
        rough_start = bench(warm_up=[error], warmup_errors=("server_error",))
        self.assert_unmet(Thresholds(), rough_start, "server_error")
        self.assert_unmet(Thresholds(max_error_rate=5), rough_start)

    def test_findings_gate_as_in_check(self):
        self.assert_unmet(
            Thresholds(max_error_rate=100), bench(findings=[finding("bad")]), "replies had bad"
        )
        warned = bench(findings=[finding("odd", "warn")])
        self.assert_unmet(Thresholds(), warned)
        self.assert_unmet(Thresholds(strict=True), warned, "replies had odd")

    def test_impossible_thresholds_are_refused(self):
        for wrong in (
            Thresholds(-1),
            Thresholds(float("nan")),
            Thresholds(percentile=90),
            Thresholds(max_error_rate=101),
            Thresholds(max_total_ms=1, percentile=99),
        ):
            with self.subTest(wrong), self.assertRaises(InputError):
                wrong.check(20)


class Compare(unittest.TestCase):
    def outcomes(self, after, tolerance=None):
        return {
            shift.figure: shift.outcome
            for shift in compare_benches(bench(), after, tolerance).shifts
        }

    def test_only_a_change_beyond_the_tolerance_counts(self):
        self.assertFalse(compare_benches(bench(), bench(samples(scale=1.2))).regressed)
        slower = self.outcomes(bench(samples(scale=1.3)))
        self.assertEqual(slower["p95 total time, ms"], "regression")
        self.assertEqual(slower["tokens/s, overall"], "regression")
        self.assertEqual(slower["p50 time between tokens, ms"], "within tolerance")  # 3 ms
        self.assertEqual(slower["p99 total time, ms"], "not compared")
        self.assertNotIn(
            "regression", self.outcomes(bench(samples(scale=1.3)), Tolerance(30)).values()
        )
        self.assertEqual(self.outcomes(bench(samples(scale=0.5)))["p50 total time, ms"], "better")

    def test_errors_lost_figures_and_new_failures_are_regressions(self):
        self.assertEqual(self.outcomes(bench([*samples(19), failed()]))["errors, %"], "regression")
        self.assertEqual(
            self.outcomes(bench(samples(tokens=None)))["tokens/s, overall"], "regression"
        )
        comparison = compare_benches(bench(), bench(findings=[finding()]))
        self.assertTrue(comparison.regressed)
        for format in ("text", "markdown"):
            page = render_bench_comparison(comparison, format)
            self.assertIn("Tolerance: 20%, and for a time at least 5 ms.", page)
            self.assertIn("the findings or the cost are worse", page)

    def test_unlike_runs_are_refused(self):
        serial = [one._replace(start_ms=200 * n) for n, one in enumerate(samples())]
        for phrase, other in {
            "--requests": bench(workload=Workload(30, 3)),
            "--extra-body": bench(workload=Workload(20, 3, "ab")),
            "--concurrency": bench(settings=Settings(concurrency=3)),
            "--max-output-tokens": bench(settings=Settings(64, concurrency=2)),
            "interrupted": bench(interrupted=True),
            "incomplete run": bench(stopped="stopped after timeout in bench"),
            "pacing": bench(serial, narrowed=True),
            "kinds of run": report(),
            "--allow-target-change": bench(target=replace(TARGET, model="other")),
        }.items():
            with self.subTest(phrase), self.assertRaisesRegex(InputError, phrase):
                compare_benches(other, bench())
        for phrase, attempt in {
            "only to two bench": lambda: compare_benches(report(), report()),
            "at least 0": lambda: compare_benches(bench(), bench(), Tolerance(-1)),
            "compare_benches": lambda: reporting.compare(bench(), bench()),
        }.items():
            with self.subTest(phrase), self.assertRaisesRegex(InputError, phrase):
                attempt()


class Formats(unittest.TestCase):
    def test_every_format_says_what_limits_the_figures(self):
        timed = [*samples(18, tokens=12), failed(), failed("no_output")]
        run = bench(timed, [finding(runs=3)], narrowed=True, stopped="stopped after timeout")
        for format in ("text", "markdown", "html"):
            page = " ".join(reporting.render(run, format).split())
            for phrase in (
                "18 of 20 requests timed, 2 errors",
                "server_error 1 of 20",
                "3 of 20 requests",
                "p95 needs 20, p99 needs 100",
                "narrowed to 2.0",
                "3.0 tokens to a chunk",
                "Cut short",
                "101.0",
                "nearest rank",
                "reasoning model",
            ):
                self.assertIn(phrase, page, format)

    def test_histograms(self):
        self.assertIn("\n  100 to 105  4  " + "#" * 24 + "\n", reporting.render(bench()))
        page = reporting.render(bench(), "html")
        self.assertEqual(page.count('aria-label="Histogram of'), 3)
        self.assertIn("<title>101 to 102 ms: 1</title>", page)

    def test_text_from_a_saved_report_stays_text(self):
        run = bench(
            [*samples(), failed(AWKWARD)], target=replace(TARGET, name=AWKWARD), stopped=AWKWARD
        )
        for format in ("text", "json", "markdown", "html"):
            page = reporting.render(run, format)
            self.assertNotIn(b"\x1b", page.encode())
        self.assertNotIn("<img", reporting.render(run, "html"))
