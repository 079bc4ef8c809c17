"""Run the real coding agents against the mock's faults, and compare their profiles with them.

The agents go in $LLM_HANDSHAKE_AGENTS (default ~/.cache/llm-handshake/agents). This needs Linux,
npm, unshare and ip. What each agent did is kept in outcomes.json, and in further_faults/.

The profiles have been fitted to all these faults, so the figures predict nothing for other ones.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from queue import Queue

HERE = Path(__file__).resolve().parent
sys.path[1:1] = [str(HERE.parents[2] / "src"), str(HERE.parent)]

import agreement  # noqa: E402
import programs  # noqa: E402
import shape  # noqa: E402
from agreement import Comparison  # noqa: E402
from further_faults import fault_sets  # noqa: E402
from isolation import isolate  # noqa: E402
from loops import Loop, reaching, run_loop  # noqa: E402

from llm_handshake.agents.loop import profile_named  # noqa: E402
from llm_handshake.mock.faults import Fault, catalogue  # noqa: E402
from llm_handshake.report.model import AGENTS  # noqa: E402

OUTCOMES = HERE / "outcomes.json"
_WORKERS = 3
_PORTS = range(9001, 9041)  # used in turn, as a port is not free at once when its trial ends
_ACCEPTED_LIMIT = 8000


def measure(agent: str, patterns: list[str]) -> list[str]:
    """Saves the outcome of each fault. Returns how the agent differs from its profile."""
    free: Queue[int] = Queue()
    for port in _PORTS:
        free.put(port)
    with programs.opened(agent, _PORTS, programs.Setup()) as start:

        def trial(faults: list[Fault], healthy: Loop | None) -> Loop:
            port = free.get()
            try:
                return run_loop(start, port, faults, healthy)
            finally:
                free.put(port)

        healthy = trial([], None)
        if healthy.outcome != "fine":
            sys.exit(f"{agent} fails on the healthy mock: {healthy.said}")

        def outcomes(faults: Iterable[Fault]) -> dict[str, str]:
            with ThreadPoolExecutor(_WORKERS) as pool:
                return dict(pool.map(lambda one: (one.name, trial([one], healthy).outcome), faults))

        measured = outcomes(reaching(named(catalogue().values(), patterns), healthy.requests))
        saved = json.loads(OUTCOMES.read_text())
        saved[agent] |= measured
        OUTCOMES.write_text(json.dumps(saved, indent=1, sort_keys=True) + "\n")
        for fault_set in fault_sets():
            fault_set.save(agent, outcomes(named(fault_set.faults(agent), patterns)))
    _, ours = agreement.checked(agent, [])
    problems = [
        f"turn {number}: {difference}"
        for number, pair in enumerate(zip(healthy.requests, ours, strict=False), 1)
        for difference in shape.differences(*pair)
    ]
    return problems + idle_settings(agent)


def named(faults: Iterable[Fault], patterns: list[str]) -> list[Fault]:
    return [one for one in faults if any(fnmatchcase(one.name, pattern) for pattern in patterns)]


def idle_settings(agent: str) -> list[str]:
    """Each setting must take its member out of the request, and leave the loop working."""
    problems = []
    for port, setting in zip(_PORTS, profile_named(agent).settings, strict=False):
        line = setting.line.format(accepted=_ACCEPTED_LIMIT)
        with programs.opened(agent, [port], programs.Setup([line])) as start:
            loop = run_loop(start, port, [])
        if loop.outcome != "fine" or setting.removes.encode() in loop.requests[0].raw:
            problems.append(f"{line} does not remove {setting.removes}")
    return problems


def compare(agent: str, patterns: list[str]) -> bool:
    """Prints how the verdicts agree. False if one says `works` where the agent failed."""
    sets = {"the catalogue": (list(catalogue().values()), json.loads(OUTCOMES.read_text())[agent])}
    for further in fault_sets():
        sets[f"the {further.name} further set"] = (further.faults(agent), further.outcomes(agent))
    is_sound = True
    for title, (faults, outcomes) in sets.items():
        comparisons = compared(agent, named(faults, patterns), outcomes)
        if comparisons:
            print(f"{agent}, {title}, {agreement.summary(comparisons)}")
        is_sound &= all(one.kind != "false works" for one in comparisons)
    return is_sound


def compared(agent: str, faults: list[Fault], outcomes: dict[str, str]) -> list[Comparison]:
    """Prints each miss."""
    measured = [fault for fault in faults if fault.name in outcomes]
    with ThreadPoolExecutor(_WORKERS) as pool:
        comparisons = list(
            pool.map(lambda fault: agreement.compare(agent, fault, outcomes[fault.name]), measured)
        )
    for one in comparisons:
        if one.kind != "match":
            print(f"  {one.kind}: {one.fault}: {one.outcome}, and the verdict is {one.verdict}")
    return comparisons


def main() -> int:
    parser = argparse.ArgumentParser(prog="measure_clients/agents", description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help="only these; * is a wildcard")
    parser.add_argument("--agent", choices=AGENTS, help="only this agent")
    parser.add_argument("--saved", action="store_true", help="run no agent; use outcomes.json")
    args = parser.parse_args()
    if not args.saved:
        programs.install()
        isolate()
    is_sound = True
    patterns = args.faults or ["*"]
    for agent in [args.agent] if args.agent else AGENTS:
        if not args.saved:
            for problem in measure(agent, patterns):
                print(f"{agent} differs from its profile: {problem}")
                is_sound = False
        is_sound &= compare(agent, patterns)
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
