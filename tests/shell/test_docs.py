"""Every `sh` and `python` block of the README and the manual, run against the mock.

A command exits 0 unless its comment says `exits N`. One that cannot run on loopback goes in a
`console` block.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from llm_handshake.mock import MockServer
from tests import ROOT

PAGES = [ROOT / "README.md", ROOT / "PROTOCOL.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
ENDPOINT = re.compile(r"""(?<=url[ =])(["']?)https?://[^\s"']+""")
REPLY = (ROOT / "fixtures" / "recordings" / "llama-tools" / "chat.http").read_text(encoding="utf-8")
REQUEST = json.dumps(
    {"model": "mock-chat", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 128}
)
HAR_ENTRY = {
    "request": {
        "method": "POST",
        "url": "http://localhost/v1/chat/completions",
        "postData": {"text": REQUEST},
    },
    "response": {
        "status": 200,
        "headers": [{"name": "content-type", "value": "application/json"}],
        "content": {"text": REPLY.partition("\n\n")[2]},
    },
}
# Files that the pages take for granted.
FILES = {
    "request.json": REQUEST,
    "reply.txt": REPLY,
    "session.har": json.dumps({"log": {"entries": [HAR_ENTRY]}}),
}


def commands(page):
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield (
                [sys.executable, "-c"],
                text
                + "".join(f"\n{name}()" for name in re.findall(r"^def (test_\w+)", text, re.M)),
            )
        elif language == "sh":
            yield from (
                (["bash", "-o", "pipefail", "-c"], line)
                for line in re.split(r"(?<![\\|])\n", text)
                if line
            )


def aimed_at_the_mock(command, base_url):
    command = ENDPOINT.sub(rf"\g<1>{base_url}", command).replace("--port 8000", "--port 0")
    return re.sub(r"(?<![\w$])(MODEL|DEPLOYMENT)\b", "mock-chat", command)


def prepare(page, folder, base_url):
    """Lays out a page's working folder, and gives its environment."""
    for name, text in FILES.items():
        Path(folder, name).write_text(text, encoding="utf-8")
    Path(folder, "dist").symlink_to(ROOT / "dist")
    for name, target in (("llm-handshake", "-m llm_handshake"), ("python", "")):
        Path(folder, name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {target} "$@"\n')
        Path(folder, name).chmod(0o755)
    named = re.findall(r"--api-key-env (\w+)", page.read_text(encoding="utf-8"))
    keys = dict.fromkeys(("OPENAI_API_KEY", *named), "sk-docs-0000")
    urls = dict.fromkeys(("OPENAI_BASE_URL", "UPSTREAM_URL"), base_url)
    paths = {"PATH": f"{folder}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT / "src")}
    return {**keys, **urls, **paths, "OPENAI_MODEL": "mock-chat"}


def run(words, command, folder, environment):
    serves = "mock-server" in command and "--list-faults" not in command
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
        "cwd": folder,
        "env": environment,
    }
    with subprocess.Popen([*words, command], **options) as process:
        if serves and process.stdout.readline().startswith("http://127.0.0.1:"):
            process.send_signal(signal.SIGTERM)
            return 0, ""
        output = process.communicate()[0]
        return process.returncode, output


def run_page(page):
    """What went wrong, for each command of the page that did."""
    problems = []
    with MockServer() as mock, tempfile.TemporaryDirectory() as folder:
        environment = prepare(page, folder, mock.base_url)
        for words, command in commands(page):
            code, output = run(
                words, aimed_at_the_mock(command, mock.base_url), folder, environment
            )
            if code != int((re.findall(r"#.*exits (\d+)", command) or [0])[0]):
                problems.append(f"{command}\n  exit {code}: {output[-400:]}")
    return problems


class DocsTest(unittest.TestCase):
    def test_every_command_does_what_its_page_says(self):
        with ThreadPoolExecutor(2) as pool:
            for page, problems in zip(PAGES, pool.map(run_page, PAGES), strict=True):
                with self.subTest(page.name):
                    self.assertFalse(problems, "\n".join(problems))

    def test_the_example_rule_is_the_real_one(self):
        source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
        blocks = BLOCK.findall((ROOT / "docs" / "contributing.md").read_text(encoding="utf-8"))
        examples = [text for language, text in blocks if language == "text"]
        self.assertTrue(examples)
        self.assertEqual([text for text in examples if text not in source], [])

    def test_no_command_hides_in_an_unlabelled_block(self):
        for page in PAGES:
            text = page.read_text(encoding="utf-8")
            with self.subTest(page.name):
                self.assertNotIn("", [language for language, _ in BLOCK.findall(text)])
