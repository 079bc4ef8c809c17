"""Judges calls in a process of its own, one at a time.

In a thread, parsing a long stream would hold the interpreter's lock, and every open stream would
stall. A crash or a lack of memory here costs one verdict, and the relay goes on.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress

from ...catalogue.registry import all_apis
from ...common.errors import describe_bug
from ...config import Config
from .call import BUG, Call
from .judging import verdict_on
from .verdict import Verdict

# With -I, a json.py in the user's folder is not imported. The path is that of this very package.
_PROGRAM = f"import sys; sys.path.insert(0, sys.argv[1]); import {__name__} as m; m.serve()"


class Worker:
    """Only our own two processes write to the pipes, so pickle is safe on them."""

    def __init__(self, config: Config, saving: bool) -> None:
        self._settings = (config, saving)
        self._process = _start()

    def judge(self, call: Call) -> Verdict:
        try:
            if self._process.poll() is not None:
                self.close()
                self._process = _start()
            assert self._process.stdin and self._process.stdout
            pickle.dump((call, *self._settings), self._process.stdin)
            self._process.stdin.flush()
            verdict: Verdict = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.PickleError):
            self.kill()
            self._process.wait()
            return Verdict(unjudged=BUG, detail="the judging process ended", route="a request")
        return verdict

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:  # closes the pipes, and waits
            pass


def _import_root() -> str:
    """The folder or the zipapp that holds our top package."""
    root = __file__
    for _ in __name__.split("."):
        root = os.path.dirname(root)
    return root


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", "-c", _PROGRAM, _import_root()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # a traceback may quote a key
        start_new_session=True,  # Ctrl-C is for the application
    )


def serve() -> None:
    """The other process. It ends when its input does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions
    all_apis()  # loaded while the application starts
    with suppress(EOFError):
        while True:
            call, config, saving = pickle.load(sys.stdin.buffer)
            pickle.dump(judge_safely(call, config, saving), sys.stdout.buffer)
            sys.stdout.buffer.flush()


def judge_safely(call: Call, config: Config, saving: bool) -> Verdict:
    try:
        return verdict_on(call, config, saving)
    except Exception as error:
        return Verdict(unjudged=BUG, detail=describe_bug(error), route="a request")
