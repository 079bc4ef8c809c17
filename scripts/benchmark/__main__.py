"""Measure the speed targets as ratios in one run, and print a Markdown table.

Exits 1 if a target is missed. Peers are used only as commands, against a mock on loopback. Those
that are not found are named in the output.
"""

from __future__ import annotations

import argparse
import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

from accuracy import accuracy
from harness import ROOT, Failed, Lab, Row, run
from local import scaling, start_up
from stream import stream
from verdicts import all_probes, core_probes, llama, thinking
from watch import watch

ROWS = {
    "all": all_probes,
    "core": core_probes,
    "thinking": thinking,
    "llama": llama,
    "stream": stream,
    "start-up": start_up,
    "scaling": scaling,
    "accuracy": accuracy,
    "watch": watch,
}
_OUTCOMES = {True: "met", False: "**missed**", None: "not judged"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python scripts/benchmark", description=__doc__)
    add = parser.add_argument
    add("--only", action="append", choices=list(ROWS), help="measure only this; may be repeated")
    add(
        "--skip",
        action="append",
        choices=list(ROWS),
        default=[],
        help="leave this out; may be repeated",
    )
    add(
        "--runs",
        type=int,
        default=3,
        metavar="N",
        help="runs behind each median (default: 3; start-up: 7 times N)",
    )
    add(
        "--llmprobe",
        default=shutil.which("llmprobe"),
        metavar="PATH",
        help="its executable (default: from PATH)",
    )
    add(
        "--mitmdump",
        default=shutil.which("mitmdump"),
        metavar="PATH",
        help="mitmproxy's executable (default: from PATH)",
    )
    add(
        "--octest",
        metavar="COMMAND",
        help="a command that runs it, with {base_url} and {model} to be filled in",
    )
    add(
        "--openai-python",
        default=sys.executable,
        metavar="PATH",
        help="a Python that has openai (default: this one)",
    )
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    return args


def main() -> int:
    args = parse_arguments()
    load = (
        f", load average {os.getloadavg()[0]:.1f} at the start" if hasattr(os, "getloadavg") else ""
    )
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder), args)
        builder = ROOT / "scripts" / "build_zipapp.py"
        run([sys.executable, builder, "--output", lab.folder / "app.pyz"])
        for name in (name for name in args.only or ROWS if name not in args.skip):
            print(f"measuring {name}", file=sys.stderr)
            try:
                for row in ROWS[name](lab):
                    rows.append(row)
            except Failed as failure:
                rows.append(Row(name, "", f"could not be measured: {failure}", False))
    print("| Measure | Target | Result | Outcome |\n| --- | --- | --- | --- |")
    for row in rows:
        print(f"| {row.measure} | {row.target} | {row.result} | {_OUTCOMES[row.met]} |")
    print(
        f"\n- Python {platform.python_version()} on {platform.system()} {platform.machine()}, "
        f"{cores} cores{load}."
    )
    print(
        f"- By default a time is the median of {args.runs} whole processes: "
        "the zipapp, in an empty venv."
    )
    for note in lab.notes:
        print(f"- {note}")
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    sys.exit(main())
