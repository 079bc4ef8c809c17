"""The bench command against the mock: what it sends, when it stops, and what it reports."""

import json
import tempfile
import unittest
from pathlib import Path
from unittest.mock import patch

from llm_handshake import Config, InputError, reporting, run_bench
from llm_handshake.config import Prices
from llm_handshake.engine import schedule
from llm_handshake.engine.pace import Pace
from llm_handshake.engine.run import Interrupted
from llm_handshake.mock import MockServer, faults
from tests.support import cli


def bench(mock, *words):
    aim = f"--base-url {mock.base_url} --model mock-chat --no-auth --max-output-tokens 12"
    return cli("bench", *aim.split(), *words)


def config(mock, **fields):
    usual = {
        "model": "mock-chat",
        "allow_inference": True,
        "max_output_tokens": 12,
        "concurrency": 2,
    }
    return Config(base_url=mock.base_url, **usual | fields)


def only_in(numbers, name):
    """A fault that strikes only the requests at these places in the plan, counted from 1."""
    fault = faults.lookup(name)

    def edit(target, request):
        if int(request.sent["messages"][0]["content"].partition(".")[0]) in numbers:
            fault.edit(target, request)

    return fault._replace(edit=edit)


class Sending(unittest.TestCase):
    def test_it_sends_exactly_its_plan_and_nothing_without_consent(self):
        with MockServer() as mock:
            plan = json.loads(bench(mock, "--plan", "--format", "json")[1])
            self.assertIn(
                "23 requests, 23 inference, at most 276 output tokens", bench(mock, "--plan")[1]
            )
            code, _, err = bench(mock)
            self.assertEqual((code, len(mock.requests)), (2, 0))
            self.assertIn("bench --plan", err)
            code, out, _ = bench(
                mock, *"--allow-inference --format json --input-price 1 --output-price 2".split()
            )
        self.assertCountEqual(
            [request.sent for request in mock.requests],
            [entry["body"] for entry in plan["requests"]],
        )
        self.assertEqual(len({request.raw for request in mock.requests}), 23)
        self.assertEqual(mock.requests[0].sent["stream_options"], {"include_usage": True})
        report = json.loads(out)
        self.assertEqual(
            (code, report["format"], report["settings"]["concurrency"]),
            (0, "llm-handshake-bench/1", 2),
        )
        self.assertEqual([result["findings"] for result in report["results"]], [[], []])
        self.assertEqual(
            [spread["observations"] for spread in report["figures"]["latency"].values()],
            [20, 220, 20],
        )
        self.assertLessEqual(report["figures"]["peak_concurrency"], 2)
        usage = report["totals"]["usage"]
        self.assertEqual(usage["output_tokens"], 23 * 12)
        self.assertAlmostEqual(
            report["totals"]["cost"], (usage["input_tokens"] + 2 * 23 * 12) / 1e6
        )

    def test_mistakes_are_refused_before_any_traffic(self):
        with MockServer() as mock:
            for phrase, words in {
                "--requests": ("--requests", 0),
                "--warmup": ("--warmup", 1001),
                "--concurrency": ("--concurrency", 0),
                "--model": ("--model", ""),
                "not a load tester": ("--requests", 1000, "--max-output-tokens", 4096),
                "--max-requests": ("--max-requests", 22),
                "--max-cost": ("--input-price", 1, "--output-price", 1, "--max-cost", 0.00001),
                "--requests 100": ("--max-total-ms", 5, "--percentile", 99),
                "junit": ("--format", "junit"),
                "unknown code": ("--ignore", "nonsense"),
            }.items():
                code, _, err = bench(mock, "--allow-inference", *words)
                self.assertEqual(code, 2, phrase)
                self.assertIn(phrase, err)
            with self.assertRaisesRegex(InputError, "one endpoint once"):
                run_bench(config(mock, repeat=2))
        self.assertFalse(mock.requests)

    def test_faults_are_counted_out_of_the_measured_requests(self):
        some = [
            only_in({5, 9, 20}, "role-never-sent"),
            only_in({2}, "done-missing"),
            only_in({7}, "server-error"),
            only_in({8, 10}, "error-event-after-start"),
            only_in({11}, "include-usage-ignored"),
        ]
        with MockServer(some) as mock:
            code, out, err = bench(mock, "--allow-inference")
        self.assertEqual(code, 1)
        for phrase in (
            "role_missing  [3 of 20 requests]",
            "done_missing  [0 of 20 requests]",
            "stream_error 2 of 20",
            "server_error 1 of 20",
            "unknown: 1 of 17 replies",
            "17 of 20 requests timed",
        ):
            self.assertIn(phrase, out)
        self.assertIn("3 of 20 requests were errors", err)

    def test_a_first_request_without_a_usable_reply_is_the_only_one(self):
        for options, code in (
            ({"api_key": "other"}, "key_rejected"),
            ({"faults": ["stream-cut"]}, "reply_cut"),
        ):
            with MockServer(**options) as mock:
                status, out, _ = bench(mock, "--allow-inference")
                report = run_bench(config(mock))
            self.assertEqual((status, len(mock.requests)), (1, 2))
            self.assertIn(code, out)
            self.assertNotIn("p50", out)
            self.assertIn(code, reporting.render(report, "html"))

    def test_nothing_new_starts_after_a_reason_to_stop(self):
        with MockServer([only_in(range(4, 99), "rate-limited")]) as mock:
            report = run_bench(config(mock, concurrency=1))
        self.assertEqual([sample.error for sample in report.samples], ["", "", "rate_limited"])
        self.assertEqual(
            (len(mock.requests), report.stopped), (4, "stopped after rate_limited in bench")
        )

    def test_the_cost_limit_sees_usage_as_it_arrives(self):
        def inflate(event, request):
            if event.get("usage"):
                event["usage"].update(prompt_tokens=3000, total_tokens=3012)

        dear = faults.lookup("role-never-sent")._replace(stage="event", edit=inflate)
        with MockServer([dear]) as mock:
            report = run_bench(config(mock, concurrency=1, prices=Prices(1, 1), max_cost=0.01))
        self.assertEqual([sample.error for sample in report.samples], ["", "", ""])
        self.assertIn("cost_limit_reached", report.stopped)
        self.assertIn(
            "cost_limit_reached", [finding.code for finding in report.results[1].findings]
        )

    def test_no_sound_stream_but_the_first_is_judged_until_all_have_arrived(self):
        judged_by_then = []
        with (
            MockServer() as mock,
            patch.object(schedule, "judge_exchange", wraps=schedule.judge_exchange) as judge,
        ):
            run_bench(config(mock), 4, progress=lambda _: judged_by_then.append(judge.call_count))
        self.assertEqual((judged_by_then, judge.call_count), ([1] * 7, 7))

    def test_narrowing_is_reported(self):
        with MockServer() as mock, patch.object(Pace, "allows", return_value=False):
            report = run_bench(config(mock), 4)
        self.assertTrue(report.narrowed)
        self.assertIn("1 at most", reporting.render(report))

    def test_an_interruption_keeps_what_was_measured(self):
        def interrupt(progress):
            if progress.step == "request-4":
                raise KeyboardInterrupt

        with MockServer() as mock, self.assertRaises(Interrupted) as caught:
            run_bench(config(mock, concurrency=1), progress=interrupt)
        with patch("llm_handshake.cli.bench.run_bench_plan", side_effect=caught.exception):
            code, out, _ = bench(mock, "--allow-inference")
        self.assertEqual(code, 130)
        for phrase in ("Interrupted", "3 of 20 requests timed", "p50"):
            self.assertIn(phrase, out)


class Saved(unittest.TestCase):
    def test_report_and_compare_read_a_bench(self):
        with tempfile.TemporaryDirectory() as folder, MockServer() as mock:
            saved, slower, check, page = (
                Path(folder, name) for name in ("a.json", "b.json", "c.json", "a.html")
            )
            code, text, _ = bench(
                mock, "--allow-inference", "--requests", 4, "--output", saved, "--output", page
            )
            self.assertEqual((code, cli("report", saved)[1]), (0, text))
            self.assertEqual(cli("report", saved, "--format", "html")[1], page.read_text())
            self.assertEqual(cli("report", saved, "--format", "json")[1], saved.read_text())

            document = json.loads(saved.read_text())
            for sample in document["samples"]:
                sample["first_token_ms"] = sample["first_token_ms"] * 2 + 100
            slower.write_text(json.dumps(document))
            self.assertEqual(cli("compare", saved, saved)[0], 0)
            self.assertEqual(cli("compare", saved, slower, "--tolerance-ms", 1e6)[0], 0)
            code, out, _ = cli("compare", saved, slower, "--format", "json")
            self.assertEqual((code, json.loads(out)["shifts"][0]["outcome"]), (3, "regression"))

            cli("demo", "--probes", "models", "--output", check)
            for words in (
                ("compare", saved, check),
                ("compare", check, saved),
                ("report", saved, check),
                ("compare", check, check, "--tolerance", 5),
                ("report", saved, "--format", "junit"),
                ("demo", "--baseline", saved),
            ):
                self.assertEqual(cli(*words)[0], 2, words)
