import os
import runpy
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

from tests import ROOT

build = runpy.run_path(str(ROOT / "scripts" / "build_zipapp.py"))["build"]


def with_cache(folder):
    return os.environ | {"XDG_CACHE_HOME": str(folder)}


class ZipappTest(unittest.TestCase):
    def test_it_is_reproducible_source_only_and_runs_in_isolation(self):
        self.assertTrue(build() == build())
        with tempfile.TemporaryDirectory() as folder:
            app = Path(folder, "app.pyz")
            app.write_bytes(build())
            with zipfile.ZipFile(app) as archive:
                self.assertFalse([name for name in archive.namelist() if name.endswith(".pyc")])
            command = [sys.executable, "-I", app, *"demo --broken --output report.html".split()]
            ran = subprocess.run(
                command, cwd=folder, env=with_cache(folder), capture_output=True, text=True
            )
            self.assertIn("<style", Path(folder, "report.html").read_text(encoding="utf-8"))
        self.assertEqual((ran.returncode, ran.stderr), (1, ""))
        self.assertIn("4 pass / 1 warn / 2 fail / 0 skip", ran.stdout)


class BytecodeTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.cache = self.folder / "llm-handshake" / sys.implementation.cache_tag
        self.write_app("one")

    def write_app(self, word):
        with zipfile.ZipFile(self.folder / "app.pyz", "w") as archive:
            archive.write(ROOT / "scripts" / "zipapp_main.py", "__main__.py")
            archive.writestr("llm_handshake/__init__.py", "")
            archive.writestr("llm_handshake/cli.py", f"def main(): print('word {word}')")

    def output(self, *flags, cache=None):
        command = [sys.executable, "-I", *flags, self.folder / "app.pyz"]
        env = with_cache(cache or self.folder)
        ran = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
        self.assertEqual((ran.returncode, ran.stderr), (0, ""))
        return ran.stdout.strip()

    def edit_cache(self):
        self.output()
        self.cache.write_bytes(self.cache.read_bytes().replace(b"word one", b"word two"))

    def test_it_is_used_until_the_source_changes(self):
        self.edit_cache()
        self.assertEqual(self.output(), "word two")
        self.write_app("six")
        self.assertEqual(self.output(), "word six")

    @unittest.skipIf(os.name == "nt", "Windows has no such modes")
    def test_a_file_that_others_can_write_is_not_run(self):
        self.edit_cache()
        self.cache.chmod(0o666)
        self.assertEqual(self.output(), "word one")
        self.assertEqual(self.cache.stat().st_mode & 0o777, 0o600)

    def test_a_cut_file_or_an_unusable_folder_does_no_harm(self):
        self.output()
        self.cache.write_bytes(self.cache.read_bytes()[:40])
        self.assertEqual(self.output(), "word one")
        self.assertEqual(self.output(cache=self.folder / "app.pyz"), "word one")

    def test_nothing_is_written_when_python_is_told_not_to_or_the_folder_is_relative(self):
        self.output("-B")
        self.output(cache=".")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["app.pyz"])
