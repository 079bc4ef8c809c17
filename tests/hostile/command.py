"""Runs the real command in a process of its own, and measures it."""

import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from typing import NamedTuple

from tests import ROOT
from tests.hostile.replay import KEY

CAP = 512 * 1024 * 1024

on_linux = unittest.skipUnless(sys.platform == "linux", "needs Linux's resource limits and /proc")

# The cap is on writable memory, thread stacks included. The peak resident size must fit it too.
# A cap on address space would mostly count the unused 64 MiB that glibc reserves for each thread.
_MEASURED = f"""
import atexit, resource, runpy, sys
resource.setrlimit(resource.RLIMIT_DATA, ({CAP}, {CAP}))
def note(path=sys.argv.pop(1)):
    peak = open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]
    print(peak, open("/proc/self/schedstat").read().split()[1], file=open(path, "w"), flush=True)
atexit.register(note)
runpy.run_module("llm_handshake", run_name="__main__")
"""


class Measured(NamedTuple):
    code: int
    out: str
    err: str
    seconds: float  # from start to exit, less the time that it waited for a processor
    peak: int  # resident bytes


def environment(**more):
    return {"PATH": os.defpath, "PYTHONPATH": str(ROOT / "src"), "OPENAI_API_KEY": KEY, **more}


def start(*words, env=None, before="", **options):
    """`before` is Python to run first, such as a limit to set."""
    # A suite that is run in the background inherits an ignored SIGINT.
    interruptible = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    run_main = "import runpy; runpy.run_module('llm_handshake', run_name='__main__')"
    program = f"{interruptible}\n{before}\n{run_main}"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen(
        [sys.executable, "-c", program, *map(str, words)], env=environment(**env or {}), **options
    )


def measured(*words, patience=60):
    with tempfile.TemporaryDirectory() as folder:
        notes, started = Path(folder, "notes"), time.monotonic()
        command = [sys.executable, "-c", _MEASURED, notes, *map(str, words)]
        done = subprocess.run(
            command, env=environment(), capture_output=True, encoding="utf-8", timeout=patience
        )
        seconds = time.monotonic() - started
        kibibytes, queued = map(int, notes.read_text().split())
    return Measured(
        done.returncode, done.stdout, done.stderr, seconds - queued / 1e9, kibibytes * 1024
    )


def checking(url, probes, *more):
    models = "--model mock-chat --embedding-model mock-embedding --rerank-model mock-rerank".split()
    return ["check", "--base-url", url, *models, "--probes", probes, "--allow-inference", *more]


def every_format(folder):
    return [
        word
        for end in ("json", "md", "html", "xml", "txt")
        for word in ("--output", Path(folder, f"r.{end}"))
    ]
