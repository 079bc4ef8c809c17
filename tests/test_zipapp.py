import runpy
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

from tests import ROOT

build = runpy.run_path(str(ROOT / "scripts" / "build_zipapp.py"))["build"]


class ZipappTest(unittest.TestCase):
    def test_it_is_reproducible_source_only_and_runs_in_isolation(self):
        self.assertTrue(build() == build())
        with tempfile.TemporaryDirectory() as folder:
            app = Path(folder, "app.pyz")
            app.write_bytes(build())
            with zipfile.ZipFile(app) as archive:
                self.assertFalse([name for name in archive.namelist() if name.endswith(".pyc")])
            command = [sys.executable, "-I", app, *"demo --broken --output report.html".split()]
            ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            self.assertIn("<style", Path(folder, "report.html").read_text(encoding="utf-8"))
        self.assertEqual((ran.returncode, ran.stderr), (1, ""))
        self.assertIn("4 pass / 1 warn / 2 fail / 0 skip", ran.stdout)
