"""Run six real SDKs against the mock's faults, and write the shipped table and docs/clients.md.

The SDKs go in $LLM_HANDSHAKE_CLIENTS (default ~/.cache/llm-handshake/clients). Installing them
needs micromamba.
"""

from __future__ import annotations

import argparse
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[1:1] = [str(ROOT / "src"), str(ROOT / "scripts")]

import page  # noqa: E402
import rows as measured  # noqa: E402
import sdks  # noqa: E402
from measure import ByCall, Measurer  # noqa: E402
from pins import SDKS  # noqa: E402
from real_servers.install import Failure, say  # noqa: E402
from sightings import Sighting, sightings_of, watching  # noqa: E402
from statuses import measure_statuses  # noqa: E402
from trials import Trials  # noqa: E402

from llm_handshake.mock.faults import Fault, catalogue  # noqa: E402
from llm_handshake.report.model import CLIENTS, Json  # noqa: E402

DATA = ROOT / "src/llm_handshake/verdicts/clients"
PAGE = ROOT / "docs/clients.md"

Found = dict[Fault, list[Sighting]]


def check(faults: list[Fault]) -> Found:
    """This comes before the SDKs start, so that they cannot upset the rules that go by timing."""
    with watching(), ThreadPoolExecutor(3) as pool:
        found = dict(zip(faults, pool.map(sightings_of, faults), strict=True))
    for fault in faults:
        if found[fault] is None:
            say(f"not measured: {fault.name} does not raise {', '.join(sorted(fault.codes))}")
            del found[fault]
    return found


def measure(found: Found) -> Json:
    def column(client: str) -> dict[Fault, list[ByCall]]:
        with closing(sdks.Driver(client)) as driver:
            measurer = Measurer(Trials(driver))
            effects = {
                fault: [measurer.measure(fault, sighting) for sighting in sightings]
                for fault, sightings in found.items()
            }
        say(f"{client} is done, after {measurer.trials.sdk_runs} new trials")
        return effects

    say(f"measuring {len(found)} faults")
    sdks.install()
    with ThreadPoolExecutor(len(CLIENTS)) as pool:
        columns = list(pool.map(column, CLIENTS))
    return {
        fault.name: measured.row_of(fault, sightings, [column[fault] for column in columns])
        for fault, sightings in found.items()
    }


def write_statuses() -> None:
    def tables(client: str) -> list[Json]:
        with closing(sdks.Driver(client)) as driver:
            return measure_statuses(driver)

    sdks.install()
    with ThreadPoolExecutor(len(CLIENTS)) as pool:
        by_client = dict(zip(CLIENTS, pool.map(tables, CLIENTS), strict=True))
    (DATA / "refusals.json").write_text(json.dumps(by_client, indent=1) + "\n")


def write(rows: Json) -> None:
    measured.ROWS.write_text(measured.one_per_line(rows) + "\n")
    table = measured.table_of(rows)
    effects = ",\n".join(map(json.dumps, table["effects"]))
    forms = measured.one_per_line(table["forms"])
    (DATA / "forms.json").write_text(f'{{"effects":[\n{effects}\n],"forms":{forms}}}\n')
    samples = measured.samples_in(rows)
    summary = {
        client: {"version": SDKS[client][1], "apis": measured.measured_apis(samples, client)}
        for client in CLIENTS
    }
    (DATA / "sdks.json").write_text(json.dumps(summary) + "\n")
    PAGE.write_text(page.render(rows), encoding="utf-8")


def matching(patterns: list[str], faults: dict[str, Fault]) -> list[Fault]:
    names = set()
    for pattern in patterns:
        found = [name for name in faults if fnmatchcase(name, pattern)]
        if not found:
            raise Failure(
                f"no fault matches {pattern}; see llm-handshake mock-server --list-faults"
            )
        names.update(found)
    return [fault for name, fault in faults.items() if name in names]


def run(args: argparse.Namespace) -> int:
    """Returns how many faults were measured."""
    faults, rows = catalogue(), measured.read_rows()
    found = check(matching(args.faults or ["*"], faults))
    if args.stale:
        found = {fault: own for fault, own in found.items() if measured.is_stale(fault, own, rows)}
    if found:
        rows |= measure(found)
    write({name: rows[name] for name in faults if name in rows})
    return len(found)


def main() -> int:
    parser = argparse.ArgumentParser(prog="measure_clients", description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help="only these; * is a wildcard")
    parser.add_argument(
        "--stale", action="store_true", help="only faults that are new or now take other forms"
    )
    parser.add_argument(
        "--statuses", action="store_true", help="instead, the exception for each error status"
    )
    args = parser.parse_args()
    began = time.monotonic()
    try:
        if args.statuses:
            write_statuses()
        else:
            say(f"measured {run(args)} faults in {time.monotonic() - began:.0f} s")
    except Failure as failure:
        say(str(failure))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
