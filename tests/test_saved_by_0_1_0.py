"""The files that release 0.1.0 saved open whole, and still gate."""

import json
import re
from dataclasses import replace

from llm_handshake import Config, reporting
from llm_handshake.engine.run import target_of
from llm_handshake.mock import MockServer
from tests import ROOT
from tests.terminal import TerminalCase

SAVED = ROOT / "fixtures/release-0.1.0"
FAULTS = ["include-usage-ignored", "role-never-sent"]
PROBES = "core,token-limit,responses-text"
# These are computed again from the results, by today's rules.
DERIVED = ("score", "clients")


def read(name):
    return json.loads((SAVED / name).read_text())


def leaves(value, path=()):
    """Each plain value, and each empty container, by its path."""
    if isinstance(value, dict) and value:
        children = value.items()
    elif isinstance(value, list) and value:
        children = enumerate(value)
    else:
        return {path: value}
    found = {}
    for key, child in children:
        found.update(leaves(child, (*path, key)))
    return found


class Opening(TerminalCase):
    REPORTS = ("check.json", "check-stopped.json", "inspect.json", "bench.json")

    def test_every_member_survives(self):
        for name in self.REPORTS:
            with self.subTest(name):
                self.assertEqual(self.main("report", SAVED / name, "--format", "json"), 0)
                saved, again = read(name), json.loads(self.out)
                self.assertLessEqual(set(saved), set(again))
                kept = leaves({key: saved[key] for key in saved if key not in DERIVED})
                now = leaves(again)
                self.assertEqual({path: now.get(path, "lost") for path in kept}, kept)

    def test_the_score_of_a_complete_run_follows_todays_formula(self):
        # check.json: six passes, a failure, a warning, and one probe that repeats the failure.
        for name, value in (("check.json", (600 + 0 + 75) // 8), ("inspect.json", 75)):
            again = json.loads(reporting.render(reporting.load(SAVED / name), "json"))
            self.assertEqual((again["complete"], again["score"]["value"]), (True, value))
            self.assertEqual(again["score"].keys(), read(name)["score"].keys())

    def test_every_format_shows_the_findings(self):
        for name in self.REPORTS:
            run = reporting.load(SAVED / name)
            codes = {finding.code for result in run.results for finding in result.findings}
            for format in reporting.formats_of(run):
                page = reporting.render(run, format)
                self.assertEqual({code for code in codes if code in page}, codes, (name, format))


class Gating(TerminalCase):
    def check(self, faults, *more):
        """The mock's port is not the one in the saved reports, so the target differs."""
        with MockServer(faults) as server:
            endpoint = ("--base-url", server.base_url, "--model", "mock-chat", "--no-auth")
            return self.main(more[0], *endpoint, "--allow-inference", *more[1:])

    def against(self, name, faults):
        baseline = ("--baseline", SAVED / name, "--allow-target-change")
        return self.check(faults, "check", "--probes", PROBES, *baseline)

    def test_check(self):
        self.assertEqual(self.against("check.json", FAULTS), 0, self.out)
        self.assertEqual(self.against("check.json", [*FAULTS, "arguments-incomplete-json"]), 3)

    def test_the_saved_endpoint_is_recognised(self):
        run = reporting.load(SAVED / "check.json")
        config = Config(base_url="http://127.0.0.1:18431/v1", model="mock-chat")
        now = replace(run, target=target_of(config))
        self.assertFalse(reporting.compare(run, now).regressed)

    def test_a_stopped_check_is_refused(self):
        run = reporting.load(SAVED / "check-stopped.json")
        self.assertEqual((run.complete, reporting.score(run).grade), (False, None))
        self.assertEqual(self.against("check-stopped.json", FAULTS), 2)
        self.assertIn("incomplete run (stopped after connection_failed in models)", self.err)

    def test_a_stop_that_skipped_nothing_is_recognised(self):
        stopped = read("check-stopped.json")
        failed, passed = stopped["results"][0], read("check.json")["results"][1]
        for kind, results in (("check", [passed, failed]), ("inspect", [failed])):
            self.write("old.json", json.dumps({**stopped, "kind": kind, "results": results}))
            self.assertFalse(reporting.load("old.json").complete, kind)

    def test_inspect(self):
        recording = ROOT / "fixtures/recordings/ollama-tools/stream.http"
        options = ("--request", recording.with_suffix(".request.json"))
        options += ("--baseline", SAVED / "inspect.json")
        self.assertEqual(self.main("inspect", recording, *options), 0, self.out)
        self.write("worse.http", recording.read_bytes().replace(b"data: [DONE]", b""))
        self.assertEqual(self.main("inspect", "worse.http", *options), 3)

    def test_bench(self):
        workload = ("bench", "--requests", 5, "--max-output-tokens", 8, "--output", "now.json")
        # Only findings are compared here: no time can be this much worse.
        options = ("--allow-target-change", "--tolerance", 10**9, "--tolerance-ms", 10**9)
        for faults, code in ((FAULTS, 0), ([*FAULTS, "done-missing"], 3)):
            self.check(faults, *workload)
            compared = self.main("compare", SAVED / "bench.json", "now.json", *options)
            self.assertEqual(compared, code, self.out + self.err)

    def test_config(self):
        """With every setting of the template switched on, and its baseline from 0.1.0 too."""
        self.assertEqual(self.main("plan", "--config", SAVED / "config.ini"), 0, self.err)
        text = (SAVED / "config.ini").read_text().partition("# [azure]")[0]
        text = re.sub(r"(?m)^# (?=[\w-]+ = )", "", text)
        self.write("all.ini", text)
        self.assertEqual(self.main("plan", "--config", "all.ini"), 0, self.err)
        self.write("baseline.json", (SAVED / "check.json").read_bytes())
        options = ("check", "--config", "all.ini", "--probes", PROBES, "--allow-target-change")
        options += ("--token-limit-field", "max_tokens", "--embedding-model", "mock-embedding")
        self.assertEqual(self.check([], *options), 0, self.err)
        self.assertEqual(self.check(FAULTS, *options), 1)
        self.assertIn("--require needs a pass from stream", self.err)
        self.assertEqual(self.check(["arguments-incomplete-json"], *options), 3)
