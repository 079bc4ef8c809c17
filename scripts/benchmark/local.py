"""Start-up time, and how the commands that read files grow with their input."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import VERDICT, Lab, Row, medians, run
from long_streams import chat_stream

_USUAL_EVENTS = 2000
# A child starts with its parent's peak memory, so a small process in between does the measuring.
_PEAK = """
import resource, subprocess, sys
import shutil
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
units_per_mib = 2**20 if sys.platform == "darwin" else 2**10
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / units_per_mib)
"""


def start_up(lab: Lab) -> Iterator[Row]:
    runs = 7 * lab.options.runs
    # Bytecode is kept by the zipapp's path, and -B keeps none. So this copy is always compiled.
    unseen = shutil.copy(lab.folder / "app.pyz", lab.folder / "unseen.pyz")
    commands = [
        [lab.python, "-I", "-c", ""],
        [*lab.zipapp, "--help"],
        [*lab.zipapp, "demo"],
        [lab.python, "-I", "-B", unseen, "demo"],
    ]
    bare, *times, first = medians(commands, runs)
    lab.notes.append(f"Start-up times are medians of {runs}.")
    for (command, most), seconds in zip((("--help", 3), ("demo", 25)), times, strict=True):
        result = f"{seconds / bare:.1f}x ({seconds * 1000:.0f} ms and {bare * 1000:.1f} ms)"
        yield Row(
            f"`{command}` from the zipapp",
            f"within {most}x `python -I -c ''`",
            result,
            seconds <= most * bare,
        )
    result = f"{first / bare:.1f}x ({first * 1000:.0f} ms)"
    yield Row("`demo` from the zipapp, on its first run", "none", result, None)


def scaling(lab: Lab) -> Iterator[Row]:
    demo = run(
        [*lab.zipapp, "demo", "--broken", "--probes", "all", "--evidence", "--format", "json"],
        VERDICT,
    ).output
    reports = [_report(lab.folder, json.loads(demo), times) for times in (1, 10)]
    captures = [_capture(lab.folder, _USUAL_EVENTS * times) for times in (1, 10)]
    lab.notes.append(
        "The usual inputs are a report of `--probes all --evidence` "
        f"({reports[0].stat().st_size // 1024} KiB) "
        f"and a saved stream of {_USUAL_EVENTS:,} events."
    )
    cases = {
        "report": [["report", path] for path in reports],
        "report --format html": [["report", path, "--format", "html"] for path in reports],
        "compare": [["compare", path, path] for path in reports],
        "inspect": [["inspect", path] for path in captures],
    }
    for name, arguments in cases.items():
        commands = [[*lab.zipapp, *words] for words in arguments]
        usual, large = medians(commands, lab.options.runs)
        result, met = (
            f"{large / usual:.1f}x ({usual * 1000:.0f} ms and {large * 1000:.0f} ms)",
            large <= 12 * usual,
        )
        if sys.platform == "win32":
            result += "; memory not measured"
        else:
            mebibytes = float(run([lab.python, "-I", "-c", _PEAK, *commands[1]]).output)
            result, met = f"{result}; {mebibytes:.0f} MiB", met and mebibytes < 100
        yield Row(
            f"`{name}` on 10x the usual input", "at most 12x the time; under 100 MiB", result, met
        )


def _report(folder: Path, report: dict, times: int) -> Path:
    results = [
        {**one, "probe": f"{one['probe']}-{copy}"}
        for copy in range(times)
        for one in report["results"]
    ]
    path = folder / f"report-{times}.json"
    path.write_text(json.dumps({**report, "results": results}, indent=2))
    return path


def _capture(folder: Path, events: int) -> Path:
    path = folder / f"stream-{events}.txt"
    path.write_bytes(
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
        + b"".join(chat_stream(events))
    )
    return path
