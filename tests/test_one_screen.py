"""The report answers "will my application work here?" on one screen, in every format alike."""

import json
import random
import re
import unittest
from collections import Counter
from dataclasses import replace
from functools import cache

from llm_handshake import run_checks
from llm_handshake.catalogue.registry import all_rules
from llm_handshake.formats import answer
from llm_handshake.formats.matrix import build_matrix, render_matrix
from llm_handshake.formats.terminal import PLAIN
from llm_handshake.formats.text_answer import table_lines
from llm_handshake.mock import MockServer, faults
from llm_handshake.report.model import CLIENTS
from llm_handshake.reporting import render
from tests import samples
from tests.support import cli, config_for

READABLE = ("text", "markdown", "html", "junit")


def run(fault_names, probes="all", **settings):
    with MockServer(fault_names) as mock:
        return run_checks(config_for(mock.base_url, probes, **settings))


@cache
def very_faulty(seed):
    """Faults that keep no other probe from running, so that the report has many findings."""
    early = {"models", "chat", "stream"}
    usable = [
        fault.name
        for fault in faults.catalogue().values()
        if fault.codes and early.isdisjoint(fault.probes) and not _slow_or_stops(fault)
    ]
    return run(random.Random(seed).sample(usable, 60))


def _slow_or_stops(fault):
    stops = any(all_rules()[code].effect != "none" for code in fault.codes)
    return stops or any("buffered" in code for code in fault.codes)


def codes_shown(page):
    return re.findall(r"(?m)^(?:FAIL|WARN|NOTE|INCONCLUSIVE)  (\w+_\w+)", page)


def spelled_out(text):
    """`api.{a, b}` as `api.a, api.b`."""
    return re.sub(
        r"(\w+\.)\{(.*?)\}", lambda found: found[1] + found[2].replace(", ", f", {found[1]}"), text
    )


class OneScreen(unittest.TestCase):
    def test_sixty_faults_fit_and_none_is_lost(self):
        for seed in range(3):
            report = very_faulty(seed)
            page, whole = render(report), render(report, verbose=True)
            self.assertLessEqual(page.count("\n"), 60)
            self.assertLessEqual(render(replace(report, for_clients=CLIENTS)).count("\n"), 60)
            self.assertLessEqual(max(map(len, page.splitlines())), 100)
            problems = answer.problems(report)
            self.assertGreater(len(problems), 20)
            more = re.search(r"(?m)^and (\d+) more findings? with --verbose", page)
            left_out = int(more[1]) if more else 0
            self.assertEqual(len(codes_shown(page)) + left_out, len(problems))
            for entry in problems:
                self.assertIn(entry.finding.code, whole)
            table = spelled_out(" ".join(page[page.index("\nCapabilities") :].split()))
            for name in json.loads(render(report, "json"))["capabilities"]:
                self.assertRegex(table, rf" {re.escape(name)}([,: ]|$)")

    def test_a_long_table_keeps_every_name_and_the_conditions_that_matter_most(self):
        lines = [
            answer.Line(verdict, (f"{verdict}-{number}",), f"because of reason {number}")
            for verdict in ("limited", "breaks", "unknown")
            for number in range(10)
        ]
        shown = table_lines(lines, PLAIN, 26)
        self.assertLessEqual(len(shown), 26)
        self.assertEqual(len(re.findall(r"\w+-\d+", " ".join(shown))), 30)
        self.assertTrue(shown[-1].endswith("unknown-9: --verbose says why"))
        for line in ("  limited  limited-9: because of reason 9", "breaks-9: because of reason 9"):
            self.assertIn(line, "\n".join(shown))

    def test_what_breaks_a_capability_is_shown_in_full_before_other_failures(self):
        page = render(run(["role-never-sent", "tool-role-rejected"], "app"))
        self.assertEqual(codes_shown(page), ["tool_history_rejected", "role_missing"])
        self.assertIn("every client throws its exception for that status", page)

    def test_the_workaround_stands_beside_the_fix(self):
        found = samples.finding(workaround="Send less.", hint="Accept more.")
        report = samples.report(samples.result("chat", found))
        self.assertIn("workaround  Send less.\n      fix         Accept more.\n", render(report))
        for format in READABLE:
            self.assertIn("Send less.", render(report, format))

    def test_what_a_run_adapted_stays_visible(self):
        report = replace(very_faulty(0), adaptations=("Left out temperature.",))
        self.assertIn("Adapted to this endpoint\n  Left out temperature.\n", render(report))

    def test_the_score_is_shown_only_on_request(self):
        report = run([], "core")
        self.assertNotIn("Score", render(report))
        self.assertIn("Score 100/100", render(report, verbose=True))


class Answer(unittest.TestCase):
    def test_the_text_ends_with_the_capabilities_and_the_others_start_with_them(self):
        report = run(["developer-role-rejected"])
        self.assertRegex(render(report), r"\n  limited +developer-\S+: .*system.*\n(  .*\n)*\Z")
        self.assertEqual(re.search(r"(?m)^## .*", render(report, "markdown"))[0], "## Capabilities")
        self.assertEqual(re.search("<h2>(.*?)<", render(report, "html"))[1], "Capabilities")
        self.assertIn("<system-out>Capabilities\nworks: ", render(report, "junit"))

    def test_what_is_absent_is_not_a_problem(self):
        report = run(["responses-route-absent", "speech-route-absent", "batches-route-absent"])
        page = render(report)
        self.assertEqual(codes_shown(page), [])
        self.assertNotIn("SKIP  responses", page)
        self.assertRegex(page, r"not offered  responses, .*batches")
        self.assertNotIn("<article", render(report, "html"))

    def test_for_shows_that_client_alone(self):
        ran = cli("demo", "--fault", "role-never-sent", "--for", "openai-node")
        self.assertIn("Capabilities with openai-node: limited\n", ran.out)
        self.assertNotRegex(ran.out, "openai-python|vercel-ai|langchain|litellm")

    def test_several_clients_share_a_table_that_names_the_one_with_a_limit(self):
        ran = cli("demo", "--fault", "role-never-sent", "--for", "vercel-ai,openai-node")
        self.assertIn("Capabilities with vercel-ai, openai-node: limited\n", ran.out)
        self.assertRegex(ran.out, r"limited  streaming: .* \(openai-node\)\n")

    def test_a_limit_that_was_accepted_says_so(self):
        words = ("demo", "--fault", "role-never-sent", "--for", "openai-node")
        self.assertNotIn("--ignore", cli(*words).out)
        accepted = " ".join(cli(*words, "--ignore", "role_missing").out.split())
        self.assertRegex(accepted, r"limited streaming[^:]*: .*\(accepted with --ignore\)")

    def test_an_incomplete_run_is_never_good_news(self):
        stopped = replace(run([], "core"), stopped="stopped after rate_limited in json")
        self.assertTrue(render(stopped).endswith("stopped after rate_limited in json.\n"))
        for format in READABLE:
            for verbose in (False, True):
                page = render(stopped, format, verbose=verbose)
                words = re.sub(r"(?s)<style>.*</style>", "", page)
                self.assertNotRegex(words, r"\bworks?\b(?<!simply work)", format)
        matrix = build_matrix([("a", stopped), ("b", stopped)])
        self.assertNotIn("works", render_matrix(matrix, "text"))

    def test_the_matrix_leads_with_the_capabilities_that_differ(self):
        named = [("a", run([])), ("b", run(["developer-role-rejected", "rerank-route-absent"]))]
        page = render_matrix(build_matrix(named, differences_only=True), "markdown")
        first_table = page.split("\n\n")[0]
        self.assertRegex(first_table, r"\| developer-\S+ \| works \| limited \|")
        self.assertIn("| rerank | works | not offered |", first_table)
        self.assertNotIn("| chat |", first_table)


class HtmlCounts(unittest.TestCase):
    def test_they_agree_with_each_other_and_with_the_json(self):
        for report in (run([]), very_faulty(0), very_faulty(1)):
            page, saved = render(report, "html"), json.loads(render(report, "json"))
            verdicts = Counter(one["verdict"] for one in saved["capabilities"].values())
            self.assertIn(f"<h1>{verdicts['works']} of {verdicts.total()} capabilities", page)
            summary, probes = re.findall(r'<p class="counts">(.*?)</p>', page)
            self.assertEqual(counted(re.sub(r"(\w+): (\d+)", r"\2 \1", summary)), verdicts)
            in_table = Counter()
            for verdict, names in re.findall(r'class="capability (\w+)".*?<p>(.*?)</p>', page):
                in_table[verdict] += names.count("<b>")
            del in_table["skip"]  # not offered
            self.assertEqual(in_table, verdicts)

            statuses = Counter(result["status"] for result in saved["results"])
            areas = re.findall(r'</b><span class="quiet">([^<]*)</span></summary>', page)
            rows = re.findall(r'<div class="probe"><p><span class="word (\w+)"', page)
            self.assertEqual([counted(probes), counted(" ".join(areas))], [statuses, statuses])
            self.assertEqual(Counter(rows), statuses)

            filters = re.findall(r'checked="">(\w+) (\d+)</label>', page)
            cards = Counter(re.findall(r'<article class="card (\w+)"', page))
            self.assertEqual({label: int(count) for label, count in filters}, dict(cards))
            for target in re.findall(r'href="#([\w-]+)"', page):
                self.assertIn(f'id="{target}"', page)

    def test_a_stop_is_the_headline(self):
        found = samples.finding(cause="setup", message="No route.")
        report = samples.report(samples.result("a", found), stopped="stopped after it")
        self.assertIn("<h1>Stopped: No route.</h1>", render(report, "html"))


def counted(text):
    counts = Counter()
    for count, word in re.findall(r"(\d+) (\w+)", text):
        counts[word] += int(count)
    return +counts
