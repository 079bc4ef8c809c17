"""Running and timing commands, and what the measurements share."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import time
import venv
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "src"))

from llm_handshake.mock import MockServer  # noqa: E402

__all__ = [
    "MODEL",
    "ROOT",
    "VERDICT",
    "Command",
    "Failed",
    "Lab",
    "MockServer",
    "Row",
    "aimed_at",
    "environment",
    "medians",
    "run",
]

MODEL = "mock-chat"
VERDICT = (0, 1)  # the exit codes of a run that reached one
_DEADLINE = 600  # seconds
# Neither a real key nor a proxy may reach anything that is run.
_PASSED_ON = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "TMPDIR", "TEMP")

Command = Sequence[str | Path]


class Failed(Exception):
    """A command did not do the work that it was being timed on."""


class Row(NamedTuple):
    measure: str
    target: str
    result: str
    met: bool | None  # None without a target, or without the peer that the target names


class Ran(NamedTuple):
    seconds: float
    output: str


class Lab:
    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.folder = folder
        self.options = options
        # An empty environment: installed packages can triple the time of a bare start-up,
        # which would make the ratios look better than they are.
        venv.create(folder / "venv", symlinks=os.name != "nt")
        self.python = str(folder / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python")
        self.zipapp = [self.python, "-I", folder / "app.pyz"]
        self.notes: list[str] = []  # facts of the method, for below the table


def aimed_at(base_url: str, model: str = MODEL) -> list[str]:
    return ["--base-url", base_url, "--model", model, "--no-auth", "--allow-inference"]


def environment(home: Path | None = None) -> dict[str, str]:
    env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ} | {
        "PYTHONPATH": str(ROOT / "src")
    }
    if home:
        env |= {"HOME": str(home), "USERPROFILE": str(home)}
    return env


def run(command: Command, codes: Collection[int] = (0,), home: Path | None = None) -> Ran:
    """`home` is both the working and the home directory, for a peer that keeps files."""
    started = time.perf_counter()
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment(home),
            cwd=home,
            timeout=_DEADLINE,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failed(f"{Path(command[0]).name}: {type(error).__name__}") from None
    seconds = time.perf_counter() - started
    if done.returncode not in codes:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Failed(f"exit {done.returncode}: {last_words}")
    return Ran(seconds, done.stdout.decode(errors="replace"))


def medians(commands: Sequence[Command], runs: int, codes: Collection[int] = (0,)) -> list[float]:
    """Each command's seconds. They take turns, so that a busy moment falls on all alike."""
    rounds = [[run(command, codes).seconds for command in commands] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]
