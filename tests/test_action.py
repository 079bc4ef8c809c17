"""The GitHub Action's script, run as a runner would run it."""

import os
import re
import shutil
import subprocess
import sys
import unittest
import zipfile
from pathlib import Path

from llm_handshake.mock import MockServer
from tests import ROOT
from tests.terminal import TerminalCase

ACTION = Path(".github/actions/llm-handshake")


@unittest.skipUnless(os.name == "posix" and shutil.which("bash"), "needs bash")
class ActionTests(TerminalCase):
    def run_action(self, **inputs):
        shutil.copytree(ROOT / ACTION, "the action" / ACTION, dirs_exist_ok=True)
        Path("the action/dist").mkdir(exist_ok=True)
        with zipfile.ZipFile(
            "the action/dist/llm-handshake.pyz", "w"
        ) as zipapp:  # today's source, and quick to start
            zipapp.writestr("__main__.py", "import llm_handshake.__main__")
        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(ROOT / "src"),
            "GITHUB_ACTION_PATH": str(Path.cwd() / "the action" / ACTION),
            "GITHUB_STEP_SUMMARY": self.write("summary", "An earlier step.\n"),
            "GITHUB_OUTPUT": self.write("output", ""),
            **{
                f"INPUT_{name.upper()}": value
                for name, value in {"python": sys.executable, **inputs}.items()
            },
        }
        command = re.search(r"run: (.*)", (ROOT / ACTION / "action.yml").read_text())[1]
        done = subprocess.run(
            ["bash", "-c", command], env=environment, capture_output=True, text=True
        )
        self.summary, self.output, self.log = (
            Path("summary").read_text(),
            Path("output").read_text(),
            done.stdout,
        )
        return done.returncode

    def test_it_reports_and_passes_on_the_exit_code(self):
        awkward = "a b $(touch ran) `touch ran` \"'; touch ran *"
        with MockServer(["arguments-incomplete-json"], api_key="sk-action-1234") as mock:
            code = self.run_action(
                base_url=mock.base_url,
                model="mock-chat",
                api_key="sk-action-1234",
                probes="tool-stream",
                allow_inference="true",
                report="my report.json",
                args=f"--header X-A: {awkward}\r\n\n  --header=X-B: {awkward}\n--evidence\n",
            )
            self.assertEqual(
                [mock.requests[0].headers[name] for name in ("x-a", "x-b")], [awkward] * 2
            )
        self.assertEqual((code, self.output), (1, "report=my report.json\nexit-code=1\n"))
        self.assertRegex(self.summary, r"(?s)\AAn earlier step.*tool.?_arguments")
        self.assertNotIn(
            "sk-action-1234", self.summary + self.log + Path("my report.json").read_text()
        )
        self.assertRegex(self.log, r"(?s)\A::stop-commands::(\S+)\n.*\n::\1::\n\Z")
        self.assertFalse(Path("ran").exists())

    def test_a_key_given_with_a_url_is_sent_there(self):
        with MockServer(api_key="sk-proj-1234") as mock:
            self.assertEqual(self.run_action(base_url=mock.base_url, api_key="sk-proj-1234"), 0)

    def test_an_incomplete_run_fails_the_step_and_is_no_baseline(self):
        with MockServer(["rate-limited"]) as mock:
            inputs = {
                "base_url": mock.base_url,
                "model": "mock-chat",
                "no_auth": "true",
                "probes": "core",
                "allow_inference": "true",
                "args": "--ignore rate_limited",
            }
            self.assertEqual(self.run_action(**inputs, report="stopped.json"), 1)
            self.assertIn("Incomplete, so there is no grade", self.summary)
            self.assertEqual(self.run_action(**inputs, baseline="stopped.json"), 2)

    def test_a_bad_input_is_exit_2_with_a_summary(self):
        for inputs in (
            {"allow_inference": "maybe"},
            {"report": "a\nb=c"},
            {"python": "false"},
            {"model": "--help"},
        ):
            with self.subTest(inputs):
                self.assertEqual((self.run_action(**inputs), self.output), (2, "exit-code=2\n"))
                self.assertIn("made no report", self.summary)

    def test_every_input_reaches_the_script_through_the_environment_alone(self):
        text, script = ((ROOT / ACTION / name).read_text() for name in ("action.yml", "run.sh"))
        names = re.findall(r"(?m)^  ([\w-]+):$", text.partition("\noutputs:")[0])
        self.assertEqual(text.count("${{ inputs."), len(names))
        for name in names:
            variable = "INPUT_" + name.upper().replace("-", "_")
            self.assertIn(f"{variable}: ${{{{ inputs.{name} }}}}\n", text)
            self.assertIn(variable, script)
