"""Runs the command line in this process, in a folder of its own."""

import io
import os
import tempfile
import unittest
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

from llm_handshake.cli import main


class TerminalCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        others = {
            name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")
        }
        environment = mock.patch.dict(os.environ, others, clear=True)
        environment.start()
        self.addCleanup(environment.stop)

    def write(self, name, content):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def main(self, *argv):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            code = main([str(word) for word in argv])
        self.out, self.err = out.getvalue(), err.getvalue()
        return code

    def assert_refused(self, cause, *argv):
        self.assertEqual(self.main(*argv), 2, self.err)
        self.assertIn(cause, self.err)
        self.assertEqual((self.out, self.err.count("\n")), ("", 1))
