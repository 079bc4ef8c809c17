"""Run five real SDKs against the mock's faults, and write the shipped table and docs/clients.md.

The SDKs go in $LLM_HANDSHAKE_CLIENTS (default ~/.cache/llm-handshake/clients); installing them needs micromamba.
"""

from __future__ import annotations

import argparse
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from fnmatch import fnmatchcase
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[1:1] = [str(ROOT / "src"), str(ROOT / "scripts")]

import page  # noqa: E402
import sdks  # noqa: E402
from measure import Measurer, findings_of, row_of  # noqa: E402
from pins import SDKS  # noqa: E402
from real_servers.install import Failure, say  # noqa: E402

from llm_handshake.mock.faults import Fault, catalogue  # noqa: E402
from llm_handshake.report.model import CLIENTS, Json  # noqa: E402
from llm_handshake.verdicts.clients.table import Table  # noqa: E402

DATA = ROOT / "src/llm_handshake/verdicts/clients/measurements.json"
SUMMARY = DATA.with_name("sdks.json")
PAGE = ROOT / "docs/clients.md"


def measure(faults: list[Fault], prove_mock: bool) -> Json:
    sdks.install()
    # Before the drivers start, so that they cannot upset the rules that go by timing.
    with ThreadPoolExecutor(3) as pool:
        found = dict(
            zip((fault.name for fault in faults), pool.map(findings_of, faults), strict=True)
        )
    say(f"checked {len(faults)} faults; running the SDKs")

    def column(measurer: Measurer) -> Json:
        if prove_mock:
            say(
                f"{measurer.driver.client} completes its {measurer.complete_all()} scenarios on the healthy mock"
            )
        return {fault.name: measurer.cells(fault, found[fault.name]) for fault in faults}

    with ThreadPoolExecutor(len(CLIENTS)) as pool, ExitStack() as stack:
        measurers = [
            Measurer(stack.enter_context(closing(sdks.Driver(client)))) for client in CLIENTS
        ]
        columns = list(pool.map(column, measurers))
    return {
        fault.name: row_of(fault, found[fault.name], [cells[fault.name] for cells in columns])
        for fault in faults
    }


def write(rows: Json) -> None:
    lines = (
        f"{json.dumps(name)}:{json.dumps(row, separators=(',', ':'))}" for name, row in rows.items()
    )
    DATA.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    summary = {
        client: {"version": SDKS[client][1], "apis": Table(rows).apis(client)} for client in CLIENTS
    }
    SUMMARY.write_text(json.dumps(summary) + "\n")
    PAGE.write_text(page.render(rows), encoding="utf-8")


def choose(args: argparse.Namespace, faults: dict[str, Fault], rows: Json) -> list[Fault]:
    if not (args.faults or args.stale):
        return list(faults.values())
    names = set()
    for pattern in args.faults:
        if not (matching := [name for name in faults if fnmatchcase(name, pattern)]):
            raise Failure(
                f"no fault matches {pattern}; see llm-handshake mock-server --list-faults"
            )
        names.update(matching)
    if args.stale:
        names.update(name for name, fault in faults.items() if page.is_stale(fault, rows))
    return [fault for name, fault in faults.items() if name in names]


def main() -> int:
    parser = argparse.ArgumentParser(prog="measure_clients", description=__doc__)
    parser.add_argument(
        "faults", nargs="*", metavar="FAULT", help="measure only these; * is a wildcard"
    )
    parser.add_argument(
        "--stale", action="store_true", help="measure only faults that are new or have other codes"
    )
    args = parser.parse_args()
    began, faults, rows = time.monotonic(), catalogue(), json.loads(DATA.read_text())
    try:
        chosen = choose(args, faults, rows)
        if chosen:
            rows |= measure(chosen, prove_mock=not (args.faults or args.stale))
    except Failure as failure:
        say(str(failure))
        return 1
    write({name: rows[name] for name in faults if name in rows})
    say(f"measured {len(chosen)} of {len(faults)} faults in {time.monotonic() - began:.0f} s")
    return 0


if __name__ == "__main__":
    sys.exit(main())
