"""What the installed curl prints, with the options that people use."""

import json
import shlex
import subprocess
import unittest

from llm_handshake import inspect_capture
from llm_handshake.mock import MockServer
from tests.shell.replay import HAS_TOOLS

OPTIONS = (
    "-s",
    "",
    "-i",
    "-iN",
    "-si --raw",
    "-v",
    "-sv",
    "-vN",
    "-iv",
    "-sivN",
    "-sD -",
    "-v -H 'Expect: 100-continue'",
)


@unittest.skipUnless(HAS_TOOLS, "needs curl and a POSIX shell")
class CurlFormsTests(unittest.TestCase):
    def test_each_form_gives_the_same_verdict(self):
        with MockServer(["created-missing", "stream-created-missing"]) as mock:
            for stream in (False, True):
                messages = [{"role": "user", "content": "Write a long story."}]
                body = shlex.quote(
                    json.dumps({"model": "mock-chat", "messages": messages, "stream": stream})
                )
                for options in OPTIONS:
                    with self.subTest(options, stream=stream):
                        url = f"{mock.base_url}/chat/completions"
                        command = f"curl -q --noproxy '*' {options} {url} -d {body} 2>&1"
                        (result,) = inspect_capture(
                            subprocess.check_output(command, shell=True)
                        ).results
                        self.assertEqual(
                            [finding.code for finding in result.findings], ["created_missing"]
                        )
