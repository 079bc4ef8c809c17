"""Working with saved reports does not load the code that makes them."""

import subprocess
import sys
import unittest

from tests import ROOT

SAVED = ROOT / "fixtures" / "release-0.1.0"
SCRIPT = """
import sys
sys.path.insert(0, sys.argv[1])
from llm_handshake.cli import main
code = main(sys.argv[2:])
print(*sys.modules, file=sys.stderr)
sys.exit(code)
"""


class ReportImportsTest(unittest.TestCase):
    def test_report_and_compare_leave_the_engine_unloaded(self):
        for name in ("check.json", "bench.json"):
            for arguments in (["report", SAVED / name], ["compare", SAVED / name, SAVED / name]):
                with self.subTest(command=arguments[0], report=name):
                    command = [sys.executable, "-c", SCRIPT, ROOT / "src", *arguments]
                    done = subprocess.run(command, capture_output=True, text=True)
                    self.assertEqual(done.returncode, 0, done.stderr)
                    modules = done.stderr.split()
                    self.assertIn("llm_handshake.reporting", modules)
                    self.assertNotIn("llm_handshake.engine", modules)
