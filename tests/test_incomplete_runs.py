"""A run that stopped early passes no gate, has no grade and cannot be a baseline."""

import io
import itertools
import json
import socket
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from llm_handshake import InputError, reporting
from llm_handshake.cli.output import Delivery, add_gate_arguments, add_output_arguments
from llm_handshake.cli.parser import Parser
from llm_handshake.engine.ledger import Ledger
from llm_handshake.mock import MockServer
from llm_handshake.mock.messages import refusal
from tests.samples import UNHARMED, finding, report, result
from tests.support import codes
from tests.terminal import TerminalCase

CHAT = ("--model", "mock-chat", "--no-auth", "--allow-inference")


class Failing(MockServer):
    """Answers with an error status, once it has answered `after` requests to the route."""

    def __init__(self, status, after=0, route=""):
        super().__init__()
        self.status, self.after, self.route = status, after, route
        self.counter = itertools.count()

    def respond(self, request):
        if request.route.endswith(self.route) and next(self.counter) >= self.after:
            raise refusal("Not now.", self.status)
        return super().respond(request)


@contextmanager
def dead_url():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}/v1"


def incomplete_commands(stack):
    """A command for each way in which a run can fall short. Its servers live on the stack."""

    def url(server):
        return stack.enter_context(server).base_url

    def check(base_url, probes, *more):
        return ("check", "--base-url", base_url, *CHAT, "--probes", probes, *more)

    dead, healthy = stack.enter_context(dead_url()), url(MockServer())
    Path("refused.txt").write_text("curl: (7) Failed to connect to 127.0.0.1 port 1\n")
    Path("401.txt").write_text(
        "HTTP/1.1 401 Unauthorized\ncontent-type: application/json\n\n"
        '{"error": {"message": "Incorrect API key provided.", "code": "invalid_api_key"}}'
    )
    prices = ("--input-price", 1, "--output-price", 1, "--max-cost", 0.5)
    return {
        "dead endpoint": check(dead, "core"),
        "dead endpoint, one probe": check(dead, "models"),
        "wrong key": check(url(Failing(401)), "core"),
        "wrong path, one probe": check(url(Failing(404)), "models"),
        "forbidden, one probe": check(url(Failing(403)), "models"),
        "only server errors": check(url(Failing(500)), "models"),
        "timeout": check(url(MockServer(delay=5)), "models,chat", "--timeout", 0.1),
        "rate limit": check(url(Failing(429, after=2)), "core"),
        "stop in the last probe": check(url(Failing(429, route="completions")), "models,chat"),
        "endless thinking": check(url(MockServer(thinking=1_000_000)), "core"),
        "endless thinking, no plain probe": check(url(MockServer(thinking=1_000_000)), "tools"),
        "only the model list": check(url(Failing(403, route="completions")), "models,tools"),
        "cost limit": check(url(Overcounting()), "core", *prices),
        "one model of two": check(healthy, "chat,embeddings", "--embedding-model", "absent"),
        "later run": check(url(Failing(503, after=3)), "models", "--repeat", 20),
        "upstream": check(healthy, "models,chat", "--upstream-url", dead),
        "gateway": check(dead, "models,chat", "--upstream-url", healthy),
        "capture of a connection failure": ("inspect", "refused.txt"),
        "capture of a wrong key": ("inspect", "401.txt"),
    }


class Overcounting(MockServer):
    def respond(self, request):
        reply = super().respond(request)
        if isinstance(reply.body, dict) and "usage" in reply.body:
            reply.body["usage"]["prompt_tokens"] += 10**6
            reply.body["usage"]["total_tokens"] += 10**6
        return reply


def mixes(options):
    """Every subset of the options."""
    for size in range(len(options) + 1):
        yield from map(dict, itertools.combinations(options.items(), size))


def gate_options(run):
    """The most forgiving value of each gate option."""
    statuses = {one.status: one.probe for one in run.results}
    return {
        "--require": [statuses.get("pass", run.results[0].probe)],
        "--strict": [],
        "--for": ["openai-python"],
        "--min-score": ["0"],
        "--baseline": ["twin.json"],
        "--allow-target-change": [],
    }


def ignoring(run):
    return [word for code in set(codes(run)) for word in ("--ignore", code)]


class IncompleteCase(TerminalCase):
    def saved(self, *command):
        Path("run.json").unlink(missing_ok=True)
        self.code = self.main(*command, "--output", "run.json")
        self.assertTrue(Path("run.json").exists(), self.err)
        return reporting.load("run.json")

    def assert_no_mix_passes(self, run):
        """The baseline knows every finding of the run, and is marked complete to be accepted."""
        reporting.save(replace(run, stopped="", interrupted=False), "twin.json")
        parser = Parser()
        add_output_arguments(parser)
        add_gate_arguments(parser)
        for mix in mixes(gate_options(run)):
            words = [word for flag, values in mix.items() for word in (flag, *values)]
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                code = Delivery(parser.parse_args(words)).finish(run)
            self.assertEqual(code, 130 if run.interrupted else 1, words)
            demands = {
                "required": mix.get("--require", ()),
                "strict": "--strict" in mix,
                "for_clients": mix.get("--for", ()),
                "min_score": 0 if "--min-score" in mix else None,
            }
            self.assertEqual(reporting.gate(run, **demands), 1, demands)

    def assert_shown_as_incomplete(self, run):
        document = json.loads(reporting.render(run, "json"))
        self.assertEqual((document["complete"], document["score"]["grade"]), (False, None))
        for format in ("text", "markdown", "html", "junit"):
            page = reporting.render(run, format)
            self.assertRegex(page, "Incomplete, so there is no grade|Interrupted", format)
            self.assertNotRegex(page, "grade ([A-F]|None)", format)
        suite = ElementTree.fromstring(reporting.render(run, "junit")).find("testsuite")
        self.assertEqual((suite.get("errors"), len(suite.findall("testcase/error"))), ("1", 1))
        self.assertEqual(int(suite.get("tests")), len(suite.findall("testcase")))

    def assert_no_comparison_passes(self, run, command):
        self.assert_refused("save a complete one", *command, "--baseline", "run.json")
        self.assert_refused("save a complete one", "compare", "run.json", "twin.json")
        self.assertEqual(self.main("compare", "twin.json", "run.json"), 3)
        self.assertNotIn("No regression", self.out)
        with self.assertRaisesRegex(InputError, "save a complete one"):
            reporting.compare(run, run)


class EveryGate(IncompleteCase):
    def test_the_mixes_have_every_gate_option(self):
        parser = Parser(add_help=False)
        add_gate_arguments(parser)
        flags = set(parser._option_string_actions) - {"-h", "--help"}
        self.assertEqual(flags, set(gate_options(report(result("a")))))

    def test_no_mix_of_options_passes_an_incomplete_run(self):
        with ExitStack() as stack:
            for kind, command in incomplete_commands(stack).items():
                with self.subTest(kind):
                    plain = self.saved(*command)
                    self.assertEqual(self.code, 1)
                    ignored = self.saved(*command, *ignoring(plain))
                    self.assertEqual(self.code, 1)
                    self.assertIn("the run is incomplete", self.err)
                    for run in (plain, ignored):
                        self.assert_shown_as_incomplete(run)
                        self.assert_no_mix_passes(run)
                    self.assert_no_comparison_passes(ignored, command)

    def test_ctrl_c(self):
        with MockServer() as server:
            command = ("check", "--base-url", server.base_url, *CHAT, "--probes", "core")
            with mock.patch.object(Ledger, "show_progress", side_effect=[None, KeyboardInterrupt]):
                run = self.saved(*command)
        self.assertEqual(self.code, 130)
        self.assert_shown_as_incomplete(run)
        self.assert_no_mix_passes(run)
        self.assert_no_comparison_passes(run, command)

    def test_a_stop_is_a_regression_against_a_healthy_baseline(self):
        with Failing(402, after=1, route="models") as server:
            command = ("check", "--base-url", server.base_url, *CHAT, "--probes", "models,chat")
            self.assertTrue(self.saved(*command).complete)
            self.assertEqual(self.main(*command, "--baseline", "run.json"), 3)
        self.assertIn("the run is incomplete", self.err)

    def test_a_report_that_says_it_is_incomplete_is_believed(self):
        document = json.loads(reporting.render(report(result("a")), "json"))
        for value in (False, None, "yes"):
            self.write("run.json", json.dumps({**document, "complete": value}))
            self.assertEqual(reporting.gate(reporting.load("run.json")), 1)

    def test_the_matrix_gives_it_no_score(self):
        reporting.save(report(result("a", finding(clients=UNHARMED))), "whole.json")
        reporting.save(report(result("a"), stopped="stopped after timeout in a"), "cut.json")
        self.main("report", "whole.json", "cut.json")
        self.assertRegex(self.out, r"\nscore +0 \(F\) +incomplete\n")


class CompleteRuns(IncompleteCase):
    def test_a_problem_that_stops_nothing_can_still_be_excused(self):
        with Failing(500, route="models") as server:
            command = ("check", "--base-url", server.base_url, *CHAT, "--probes", "models,chat")
            run = self.saved(*command)
            self.assertEqual((self.code, run.complete), (1, True))
            self.assertEqual(self.main(*command, "--baseline", "run.json"), 0)
            self.assertEqual(self.main(*command, *ignoring(run)), 0)

    def test_nothing_excuses_a_probe_that_was_lost(self):
        with Failing(502, route="models") as server:
            command = ("check", "--base-url", server.base_url, *CHAT, "--probes", "models,chat")
            run = self.saved(*command, "--ignore", "server_unavailable")
        self.assertEqual((self.code, run.complete), (1, True))
        self.assertIn("no reply to judge for models (server_unavailable)", self.err)
        self.assert_no_mix_passes(run)


class Repeat(IncompleteCase):
    def repeated(self, server, times):
        with server:
            return self.saved(
                "check", "--base-url", server.base_url, "--no-auth", "--repeat", times
            )

    def test_it_says_how_many_runs_were_made(self):
        run = self.repeated(MockServer(), 4)
        self.assertEqual((self.code, run.settings.repeat, run.planned_runs), (0, 4, 4))
        self.assertIn("\n4 runs, 4 requests", self.out)

    def test_a_stop_in_a_later_run(self):
        run = self.repeated(Failing(503, after=1), 20)
        self.assertEqual((self.code, run.settings.repeat, run.planned_runs), (1, 2, 20))
        for format in ("text", "markdown", "html", "junit"):
            self.assertIn("2 of 20 runs", reporting.render(run, format))


class Bench(IncompleteCase):
    FORGIVING = {
        "--max-error-rate": 100,
        "--max-between-tokens-ms": 10**6,
        "--min-tokens-per-second": 0,
        "--ignore": "rate_limited,reasoning_budget",
    }

    def bench(self, server, *more):
        with server:
            workload = ("--requests", 3, "--concurrency", 1, "--max-output-tokens", 32)
            return self.saved("bench", "--base-url", server.base_url, *CHAT, *workload, *more)

    def test_no_mix_of_options_passes_an_incomplete_bench(self):
        for kind, server in {
            "in the warm-up": lambda: Failing(429),
            "half way": lambda: Failing(429, after=2),
            "in the last request": lambda: Failing(429, after=3),
        }.items():
            for mix in mixes(self.FORGIVING):
                with self.subTest(kind, mix=mix):
                    run = self.bench(server(), *itertools.chain(*mix.items()))
                    self.assertEqual((self.code, reporting.gate(run)), (1, 1))
                    self.assertIs(json.loads(Path("run.json").read_text())["complete"], False)

    def test_compare(self):
        reporting.save(self.bench(MockServer()), "whole.json")
        self.bench(Failing(429, after=3), "--ignore", "rate_limited")
        loose = ("--allow-target-change", "--tolerance", 10**6)
        self.assertEqual(self.main("compare", "whole.json", "run.json", *loose), 3)
        self.assertIn("the later run is incomplete", self.out)
        self.assert_refused("save a complete one", "compare", "run.json", "whole.json", *loose)
