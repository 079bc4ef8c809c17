"""Run the real coding agents against the mock's faults, and compare their profiles with them.

The agents go in $LLM_HANDSHAKE_AGENTS (default ~/.cache/llm-handshake/agents). This needs Linux,
npm, unshare and ip. What each agent did is kept in outcomes.json.
"""

from __future__ import annotations

import argparse
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from queue import Queue

HERE = Path(__file__).resolve().parent
sys.path[1:1] = [str(HERE.parents[2] / "src"), str(HERE.parent)]

import agreement  # noqa: E402
import programs  # noqa: E402
import shape  # noqa: E402
from isolation import isolate  # noqa: E402
from loops import Loop, reaching, run_loop  # noqa: E402

from llm_handshake.agents.loop import profile_named  # noqa: E402
from llm_handshake.mock.faults import Fault, catalogue  # noqa: E402
from llm_handshake.report.model import AGENTS, Json  # noqa: E402

OUTCOMES = HERE / "outcomes.json"
_WORKERS = 5
_PORTS = range(9001, 9041)  # used in turn, as a port is not free at once when its trial ends
_ACCEPTED_LIMIT = 8000


def measure(agent: str, patterns: list[str]) -> tuple[dict[str, str], list[str]]:
    """The outcome of each fault, and what is wrong with the profile's shape or settings."""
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
        named = [
            fault
            for name, fault in catalogue().items()
            if any(fnmatchcase(name, pattern) for pattern in patterns)
        ]
        faults = reaching(named, healthy.requests)
        with ThreadPoolExecutor(_WORKERS) as pool:
            outcomes = pool.map(lambda fault: (fault.name, trial([fault], healthy).outcome), faults)
            measured = dict(outcomes)
    _, ours = agreement.checked(agent, [])
    problems = [
        f"turn {number}: {difference}"
        for number, pair in enumerate(zip(healthy.requests, ours, strict=False), 1)
        for difference in shape.differences(*pair)
    ]
    return measured, problems + idle_settings(agent)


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


def compare(agent: str, own: Json) -> bool:
    """Prints how the verdicts agree. False if one says `works` where the agent failed."""
    rows = [(name, outcome) for name, outcome in own["outcomes"].items() if name in catalogue()]
    with ThreadPoolExecutor(_WORKERS) as pool:
        comparisons = list(pool.map(lambda row: agreement.compare(agent, *row), rows))
    for one in comparisons:
        if one.kind != "match":
            print(f"  {one.kind}: {one.fault}: {one.outcome}, and the verdict is {one.verdict}")
    held_out = [one for one in comparisons if one.fault in own["held_out"]]
    print(f"{agent}, every fault, {agreement.summary(comparisons)}")
    print(f"{agent}, held out, {agreement.summary(held_out)}")
    return all(one.kind != "false works" for one in comparisons)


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
    for agent in [args.agent] if args.agent else AGENTS:
        if not args.saved:
            outcomes, problems = measure(agent, args.faults or ["*"])
            saved = json.loads(OUTCOMES.read_text())
            saved[agent]["outcomes"] |= outcomes
            OUTCOMES.write_text(json.dumps(saved, indent=1, sort_keys=True) + "\n")
            for problem in problems:
                print(f"{agent} differs from its profile: {problem}")
                is_sound = False
        is_sound &= compare(agent, json.loads(OUTCOMES.read_text())[agent])
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
