"""A full disk, a closed pipe, a signal or an old console never damages a report."""

import html
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

from llm_handshake.mock import MockServer
from tests.hostile.cases import JSON, completion
from tests.hostile.command import checking, every_format, on_linux, start
from tests.servers import Server, hang, in_turn, reply

OLD = "the report of an earlier run"
ASCII = {"LANG": "C", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


def ended(process):
    out, err = process.communicate(timeout=30)
    return process.returncode, (out or b"").decode("latin-1"), (err or b"").decode("latin-1")


@on_linux
class LossTests(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder, self.saved = Path(folder.name), Path(folder.name, "r.json")
        self.saved.write_text(OLD)

    def assert_untouched(self):
        self.assertEqual((self.saved.read_text(), os.listdir(self.folder)), (OLD, ["r.json"]))

    def assert_replaced(self):
        self.assertEqual(len(json.loads(self.saved.read_text())["results"]), 7)
        self.saved.write_text(OLD)

    def test_a_disk_that_fills_up_midway(self):
        limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
        # Python would leave .pyc files cut at the limit.
        uncached = {"PYTHONDONTWRITEBYTECODE": "1"}
        code, out, err = ended(start("demo", "--output", self.saved, before=limit, env=uncached))
        self.assertEqual(
            (code, err), (2, f"llm-handshake: cannot write {self.saved}: File too large\n")
        )
        self.assertIn("tool-stream", out)
        self.assert_untouched()

    def test_one_full_device_does_not_cost_the_other_files(self):
        code, _, err = ended(start("demo", "--output", "/dev/full", "--output", self.saved))
        self.assertEqual(
            (code, err), (2, "llm-handshake: cannot write /dev/full: No space left on device\n")
        )
        self.assert_replaced()

    def test_output_that_nobody_takes(self):
        reader, broken = os.pipe()
        os.close(reader)
        with open("/dev/full", "wb") as full, open(broken, "wb") as pipe:
            for stdout in (full, pipe):
                for stderr in (subprocess.PIPE, stdout):
                    code, _, err = ended(
                        start("demo", "--output", self.saved, stdout=stdout, stderr=stderr)
                    )
                    self.assertEqual(code, 2)
                    self.assertRegex(err, r"\A(llm-handshake: local I/O failed: [\w ]+\n)?\Z")
                    self.assert_replaced()

    def test_streams_that_were_closed_before_the_start(self):
        process = start("demo", "--output", self.saved, preexec_fn=lambda: os.closerange(0, 3))
        self.assertEqual(ended(process)[0], 0)
        self.assert_replaced()

    def signalled_while_waiting(self, number, *words):
        """Sends the signal once the first request is answered and the second is not."""
        waiting = threading.Event()
        with Server(
            in_turn([reply(completion(), JSON)], [lambda peer: waiting.set(), hang])
        ) as server:
            process = start(*checking(server.url, "chat,stream", "--timeout", 60, *words))
            self.assertTrue(waiting.wait(30))
            process.send_signal(number)
            sent = time.monotonic()
            outcome = ended(process)
            self.assertLess(time.monotonic() - sent, 1)
            self.assertEqual(len(server.requests), 2)
        return outcome

    def test_ctrl_c_shows_what_was_paid_for(self):
        fresh = self.folder / "new.json"
        code, out, err = self.signalled_while_waiting(
            signal.SIGINT, "--output", self.saved, "--output", fresh
        )
        self.assertEqual((code, err), (130, f"llm-handshake: {self.saved} was left as it was\n"))
        self.assertRegex(out, r"PASS +chat")
        self.assertEqual(
            [result["status"] for result in json.loads(fresh.read_text())["results"]],
            ["pass", "skip"],
        )
        fresh.unlink()
        self.assert_untouched()

    def test_a_kill_during_the_run(self):
        for number in (signal.SIGKILL, signal.SIGTERM):
            self.assertEqual(
                self.signalled_while_waiting(number, "--output", self.saved)[0], -number
            )
            self.assert_untouched()

    def test_a_signal_during_the_write(self):
        for number, code in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
            at_the_worst_time = f"import os; os.fsync = lambda _: os.kill(os.getpid(), {number:d})"
            self.assertEqual(
                ended(start("demo", "--output", self.saved, before=at_the_worst_time))[0], code
            )
            self.assertEqual(self.saved.read_text(), OLD)

    def test_old_locales_and_consoles(self):
        model = "mod\u00e8le-\u4f60\u597d-\U0001f600"
        answer = reply(
            completion(f'"content":"{model}"'.encode(), f',"model":"{model}"'.encode()), JSON
        )
        for env in (
            {"LANG": "C"},
            ASCII,
            {"PYTHONIOENCODING": "cp1252"},
            {"PYTHONIOENCODING": "ascii:strict"},
        ):
            with self.subTest(env=env), Server(answer) as server, MockServer() as mock:
                words = checking(
                    server.url,
                    "chat,unicode",
                    "--evidence",
                    "--verbose",
                    *every_format(self.folder),
                )
                self.assertEqual(ended(start(*words, env=env))[::2], (1, ""))
                for page in self.folder.iterdir():
                    text = html.unescape(page.read_text(encoding="utf-8"))
                    self.assertTrue(model in text or json.dumps(model) in text, page.name)
                for words in (
                    checking(mock.base_url, "unicode,unicode-stream", "--strict"),
                    ["plan", *checking(mock.base_url, "all")[1:]],
                    ["report", self.saved, "--format", "markdown"],
                    ["compare", self.saved, self.saved],
                    ["explain", "mojibake"],
                ):
                    self.assertEqual(ended(start(*words, env=env))[::2], (0, ""), words)

    def test_a_file_name_that_the_locale_cannot_spell(self):
        config = self.folder / "c.ini"
        config.write_text("base-url = http://127.0.0.1:9\noutput = \u00e9.json\n", encoding="utf-8")
        code, _, err = ended(start("check", "--config", config, env=ASCII))
        self.assertEqual((code, "line 2: output" in err), (2, True), err)
