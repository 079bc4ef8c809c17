"""report FILE --only CODE: one finding, with commands that stand alone."""

import json
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

from llm_handshake import Config, run_checks
from llm_handshake.engine.chained import chained
from llm_handshake.formats.bug_report import FORMATS, BugReport
from llm_handshake.http.exchange import Request
from llm_handshake.mock import MockServer
from llm_handshake.reporting import render, save
from tests import samples
from tests.support import cli, config_for, findings, reply


def run(faults, probes, **settings):
    with MockServer(faults) as mock:
        return run_checks(config_for(mock.base_url, probes, **settings))


def commands(page):
    return [line for line in page.splitlines() if line.startswith(("curl ", "reply=$(curl "))]


class Commands(unittest.TestCase):
    def test_both_requests_are_given_where_two_were_compared(self):
        for repeat in (1, 2):
            report = run(["developer-message-dropped"], "developer", repeat=repeat)
            for format in FORMATS:
                faulty, control = commands(
                    BugReport(report, "system_message_dropped").render(format)
                )
                self.assertIn('"developer"', faulty)
                self.assertNotIn('"developer"', control)

    def test_a_refused_form_is_compared_with_the_accepted_one(self):
        report = run(["assistant-null-content-rejected"], "tool-result")
        page = BugReport(report, "null_content_rejected").render("text")
        _, refused, accepted = commands(page)
        self.assertIn('"content": null', refused)
        self.assertNotIn('"content": null', accepted)
        self.assertNotIn("<call id>", page)

    def test_a_finding_of_one_reply_has_one_request(self):
        report = run(["role-never-sent"], "stream")
        self.assertEqual(len(commands(BugReport(report, "role_missing").render("text"))), 1)

    def test_a_response_id_comes_from_running_the_earlier_request(self):
        for evidence in (False, True):
            report = run(["previous-response-id-ignored"], "responses-previous", evidence=evidence)
            page = BugReport(report, "previous_response_ignored").render("text")
            store, follow_up, _ = commands(page)
            self.assertIn('"store": true', store)
            self.assertIn("""$(printf %s "$reply" | jq -c '.id')""", follow_up)
            self.assertNotRegex(follow_up, "resp_|<response id>")

    def test_text_that_the_earlier_reply_does_not_explain_is_never_printed(self):
        def command(sent, earlier):
            requests = [
                Request("POST", "/chat/completions", json.dumps(body).encode())
                for body in (sent, {"id": "<call id>"})
            ]
            return chained(Config(base_url="http://127.0.0.1:1/v1"), *requests, reply(earlier, {}))

        self.assertIn("jq -c '.calls[0]'", command({"id": "a1"}, {"calls": ["a1"]}).command)
        self.assertIsNone(command({"id": "a1"}, {"calls": ["b2"]}))
        self.assertIsNone(command({"id": "a1", "vendor": None}, {"calls": ["a1"]}))
        self.assertIsNone(command({"id": "a1"}, {"it's $(odd)": "a1"}))


class Content(unittest.TestCase):
    def test_a_status_member_is_marked_in_the_body_and_an_http_status_is_not(self):
        for fault, code, mark in (
            ("responses-truncation-completed", "truncation_unreported", '"status":"completed"'),
            ("responses-previous-rejected", "responses_previous_rejected", "400"),
        ):
            report = run([fault], "responses", evidence=True)
            marks = {
                one.excerpt.mark.replace(" ", "") for one in findings(report) if one.code == code
            }
            self.assertEqual(marks, {mark})

    def test_findings_that_say_different_things_are_not_folded(self):
        said = (
            ("required", 'a call for "required"', "a finished answer with no call"),
            ("none", 'no call for "none"', "1 call"),
            ("none-again", 'no call for "none"', "2 call"),
        )
        report = samples.report(
            *(
                samples.result(probe, samples.finding(path="tool_choice", expected=want, seen=seen))
                for probe, want, seen in said
            )
        )
        for page in (render(report), BugReport(report, "broken").render("text")):
            self.assertIn('none, none-again: expected no call for "none"; seen 1 call\n', page)

    def test_it_is_under_60_lines_however_long_the_reply(self):
        body = "\n".join(f"event {number}" for number in range(500))
        request = samples.request(evidence=replace(samples.request().evidence, body=body))
        found = [replace(samples.ROLE_MISSING, path=f"member{number}") for number in range(30)]
        report = samples.report(samples.result("stream", *found, requests=(request,)))
        for format in FORMATS:
            page = BugReport(report, "role_missing").render(format)
            self.assertEqual(page.count("\n"), 59)
            for part in ("HTTP 200", "event 499", "lines left out", "^^^^", "and 26 more"):
                self.assertIn(part, page)
            self.assertIn("event 250", BugReport(report, "role_missing").render(format, True))

    def test_text_stays_text(self):
        for format in FORMATS:
            page = BugReport(samples.awkward(), samples.AWKWARD).render(format)
            self.assertNotRegex(page, "[\x00-\x09\x0b-\x1f\u202e\ud800]")


class CommandLine(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name, "run.json")
        save(samples.varied(), self.path)

    def test_only_that_finding_is_shown(self):
        ran = cli("report", self.path, "--only", "role_missing", "--format", "markdown")
        self.assertEqual(ran.code, 0)
        self.assertTrue(ran.out.startswith("## `role_missing`: No chunk names the role."))
        self.assertIn("# First set OPENAI_BASE_URL, OPENAI_API_KEY\n", ran.out)
        self.assertNotIn("tool_arguments", ran.out)

    def test_mistakes_are_named(self):
        for words, error in (
            (["--only", "role_mising"], "did you mean 'role_missing'"),
            (["--only", "usage_missing"], "no finding 'usage_missing'; it has tool_arguments"),
            (["--only", "role_missing", "--format", "html"], "choose from text, markdown"),
            ([self.path, "--only", "role_missing"], "need a single report"),
        ):
            ran = cli("report", self.path, *words)
            self.assertEqual((ran.code, ran.out), (2, ""))
            self.assertIn(error, ran.err)
