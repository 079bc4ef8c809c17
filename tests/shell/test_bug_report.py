"""The commands of a bug report, run in a shell against a server that has never seen the run."""

import os
import re
import shutil
import subprocess
import unittest

from llm_handshake import run_checks
from llm_handshake.formats.bug_report import BugReport
from llm_handshake.mock import MockServer
from tests.shell.replay import HAS_TOOLS
from tests.support import config_for


def printed_by_commands(fault, probes, code, evidence):
    with MockServer([fault]) as mock:
        report = run_checks(config_for(mock.base_url, probes, evidence=evidence))
    page = BugReport(report, code).render("markdown")
    script = re.search(r"(?s)```sh\n(.*)# Run this probe alone", page)[1]
    with MockServer([fault]) as mock:
        environment = {
            "PATH": os.environ["PATH"],
            "OPENAI_BASE_URL": mock.base_url,
            "OPENAI_API_KEY": "sk-mock",
        }
        done = subprocess.run(
            ["sh", "-e"], input=script, env=environment, capture_output=True, text=True, check=True
        )
    return done.stdout


@unittest.skipUnless(HAS_TOOLS and shutil.which("jq"), "needs curl, jq and a POSIX shell")
class StandAlone(unittest.TestCase):
    def test_each_gets_the_statuses_that_the_finding_names(self):
        for fault, probes, code, statuses in (
            ("previous-response-id-ignored", "responses", "previous_response_ignored", "200 200"),
            ("responses-tool-result-dropped", "responses", "tool_result_dropped", "200 200"),
            ("assistant-null-content-rejected", "tool-result", "null_content_rejected", "400 200"),
            ("responses-delete-absent", "responses", "response_not_deleted", "405 200"),
        ):
            for evidence in (False, True):
                with self.subTest(fault, evidence=evidence):
                    printed = printed_by_commands(fault, probes, code, evidence)
                    self.assertEqual(" ".join(re.findall(r"HTTP/1.1 (\d+)", printed)), statuses)

    def test_the_two_replies_show_the_counts_that_were_compared(self):
        printed = printed_by_commands(
            "developer-message-dropped", "developer", "system_message_dropped", False
        )
        with_it, without = re.findall(r'"prompt_tokens": ?(\d+)', printed)
        self.assertEqual(with_it, without)
