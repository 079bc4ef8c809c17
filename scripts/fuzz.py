#!/usr/bin/env python3
"""Fuzz the parsers with atheris (pip install atheris). The targets are in tests/hostile/targets.py.

Each new kind of crash is printed and its input saved, and fuzzing goes on. Exits 1 after any crash
or hang.
"""

from __future__ import annotations

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NAMES = ("sse", "config", "replies", "captures", "pastes", "reports")
sys.path[:0] = [str(ROOT), str(ROOT / "src")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "targets", nargs="*", metavar="TARGET", help=f"{', '.join(NAMES)} (default: all)"
    )
    parser.add_argument("--minutes", type=float, default=10, help="for each target (default: 10)")
    parser.add_argument("--jobs", type=int, default=2, help="targets at a time (default: 2)")
    parser.add_argument(
        "--folder", type=Path, help="for corpora, logs and crashes (default: a new temporary one)"
    )
    parser.add_argument(
        "--replay",
        type=Path,
        metavar="FILE",
        help="run one target on a saved input, without atheris",
    )
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not set(args.targets) <= set(NAMES) or args.replay and len(args.targets) != 1:
        parser.error(f"the targets are {', '.join(NAMES)}, and --replay takes one")
    if args.replay:
        from tests.hostile.targets import TARGETS

        TARGETS[args.targets[0]].run(args.replay.read_bytes())
        return 0
    if args.worker:
        fuzz(args.targets[0], args.folder, args.minutes)
    folder = args.folder or Path(tempfile.mkdtemp(prefix="llm-handshake-fuzz-"))
    with ThreadPoolExecutor(args.jobs) as pool:
        clean = list(
            pool.map(
                lambda name: supervise(name, folder / name, args.minutes), args.targets or NAMES
            )
        )
    return 0 if all(clean) else 1


def supervise(name: str, folder: Path, minutes: float) -> bool:
    """libFuzzer ends the process that it runs in, so each target gets its own."""
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    options = ["--worker", "--folder", str(folder), "--minutes", str(minutes)]
    command = [sys.executable, __file__, name, *options]
    with (folder / "log").open("wb") as log:
        code = subprocess.run(command, stdout=log, stderr=log).returncode
    said = (folder / "log").read_text(errors="replace")
    done, crashes = (
        re.search(r"Done (\d+) runs in (\d+)", said),
        re.findall(r"(?m)^crash: .*", said),
    )
    ending = (
        f"{int(done[1]):,} executions in {done[2]} s" if done else f"stopped with exit code {code}"
    )
    print(
        f"{name}: {ending}, {len(crashes)} kinds of crash; see {folder / 'log'}",
        *crashes,
        sep="\n  ",
        flush=True,
    )
    return code == 0 and not crashes


def fuzz(name: str, folder: Path, minutes: float) -> None:
    import atheris

    os.nice(10)
    with atheris.instrument_imports(include=["llm_handshake"]):
        from llm_handshake.catalogue.registry import all_topics
        from tests.hostile.targets import TARGETS, mutated

        # Much is imported on first use, which has to be here for it to be instrumented.
        all_topics()
        target, seen = TARGETS[name], set()

        def run(data: bytes) -> None:
            try:
                target.run(data)
            except Exception as error:
                frame = traceback.extract_tb(error.__traceback__)[-1]
                kind = (
                    type(error),
                    frame.filename,
                    frame.lineno,
                    str(error) * isinstance(error, AssertionError),
                )
                if kind not in seen:
                    seen.add(kind)
                    (saved := folder / f"crash-{len(seen)}").write_bytes(data)
                    print(f"crash: {saved}: {error!r:.200}", flush=True)
                    traceback.print_exc()

        for number, seed in enumerate(target.seeds()):
            (folder / "corpus" / f"seed-{number}").write_bytes(seed)
            run(seed)

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        return mutated(data, random.Random(seed))[:most] if seed % 2 else atheris.Mutate(data, most)

    options = [
        f"-max_total_time={round(minutes * 60)}",
        "-timeout=20",
        "-rss_limit_mb=512",
        "-max_len=32768",
    ]
    options += [f"-artifact_prefix={folder}/", str(folder / "corpus")]
    atheris.Setup([sys.argv[0], *options], run, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    sys.exit(main())
