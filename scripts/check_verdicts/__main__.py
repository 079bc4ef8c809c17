"""Compare the verdicts of `check --for CLIENT` with what small real applications do.

By default they run against mock faults chosen at random. agreement.py says how a case is counted.
Exits 1 below 97% agreement, or if a verdict says `works` where an application failed.
"""

from __future__ import annotations

import argparse
import os
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parents[2]
sys.path[1:1] = [str(ROOT / path) for path in ("src", "scripts", "scripts/measure_clients")]

import agreement  # noqa: E402
import applications  # noqa: E402
from agreement import Case  # noqa: E402
from applications import Applications, Endpoint  # noqa: E402

from llm_handshake import Config, run_checks  # noqa: E402
from llm_handshake.mock import MockServer, faults  # noqa: E402
from llm_handshake.verdicts.capabilities import capabilities  # noqa: E402
from llm_handshake.verdicts.profiles import probes_for  # noqa: E402

LEAST_AGREEMENT = 0.97
TIMEOUT = 300  # seconds; no result may depend on how busy the machine is
# Only a clock shows these.
TIMED_CODES = {
    *("timeout", "connection_left_open", "down_after_hang_up"),
    *("stream_buffered", "stream_buffered_by_gzip", "tools_disable_streaming"),
}


def eligible_faults() -> list[str]:
    """A fault of another route would agree without testing anything."""
    return sorted(
        name
        for name, fault in faults.catalogue().items()
        if fault.covers(faults.CHAT) and fault.codes.isdisjoint(TIMED_CODES)
    )


def cases_of(
    subject: str, endpoint: Endpoint, sdks: dict[str, Applications], exact: bool
) -> Iterator[Case]:
    config = Config(
        base_url=endpoint.url,
        model=endpoint.model,
        api_key=endpoint.key,
        probes=probes_for(sdks),
        allow_inference=True,
        timeout=TIMEOUT,
        concurrency=1,
    )
    report = run_checks(config)
    for client, sdk in sdks.items():
        verdicts = capabilities(report, client)
        for name, styles in sdk.run(endpoint).items():
            failures = {}
            for style, seen in styles.items():
                why = applications.failure(name, seen, exact)
                if why:
                    failures[style] = why
            outcome = agreement.outcome(report, verdicts[name], failures)
            yield Case(subject, client, name, verdicts[name], failures, outcome)


def on_the_mock(names: list[str], sdks: dict[str, Applications]) -> Iterator[Case]:
    for name in names:
        # A fault that imitates a weak model changes the answer itself.
        exact = not agreement.is_the_models_doing(faults.lookup(name).codes)
        with MockServer([name]) as server:
            yield from cases_of(name, Endpoint(server.base_url, "mock-chat"), sdks, exact)


def summarise(cases: list[Case], show_all: bool) -> int:
    counts = Counter(case.outcome for case in cases)
    for outcome, count in counts.most_common():
        print(f"{count:5}  {outcome}")
        if show_all or not outcome.startswith(agreement.AGREES):
            for case in cases:
                if case.outcome == outcome:
                    print(f"         {case}")
    no_claim = counts[agreement.STOPPED] + counts[agreement.MODEL]
    agreed = counts[agreement.AGREES] + no_claim
    failed = sum(bool(case.failures) for case in cases)
    print(f"{agreed} of {len(cases)} cases agree ({agreed / len(cases):.1%}).")
    print(f"If no `unknown` counts as agreeing: {(agreed - no_claim) / len(cases):.1%}.")
    print(f"An application failed in {failed} cases.")
    return int(agreed < LEAST_AGREEMENT * len(cases) or counts[agreement.FALSE_WORKS] > 0)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="check_verdicts", description=__doc__)
    add = parser.add_argument
    add("--faults", type=int, default=100, metavar="N", help="how many to choose (default: 100)")
    add("--seed", type=int, default=1)
    add("--fault", action="append", metavar="NAME", help="this fault, in place of random ones")
    add("--base-url", help="a server on loopback, in place of the mock")
    add("--model", help="its model")
    add("--api-key-env", metavar="VARIABLE", help="the variable that holds its key")
    add("--examples", action="store_true", help="show its model worked tool calls first")
    args = parser.parse_args()
    if args.base_url and urlsplit(args.base_url).hostname not in ("127.0.0.1", "localhost", "::1"):
        parser.error("--base-url must be on loopback")
    if args.base_url and not args.model:
        parser.error("--base-url needs --model")
    if args.api_key_env and args.api_key_env not in os.environ:
        parser.error(f"{args.api_key_env} is not set")
    if not 1 <= args.faults <= len(eligible_faults()):
        parser.error(f"--faults must be from 1 to {len(eligible_faults())}")
    return args


def main() -> int:
    args = arguments()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        applications.copy_to(folder)
        sdks = {
            client: stack.enter_context(closing(Applications(client, folder)))
            for client in applications.FILES
        }
        if args.base_url:
            endpoint = Endpoint(args.base_url, args.model, retries=2)  # the default of each SDK
            if args.examples:
                endpoint = endpoint._replace(examples=applications.EXAMPLES)
            if args.api_key_env:
                endpoint = endpoint._replace(key=os.environ[args.api_key_env])
            return summarise(list(cases_of(args.model, endpoint, sdks, exact=False)), True)
        names = args.fault or random.Random(args.seed).sample(eligible_faults(), args.faults)
        print(f"{len(names)} of {len(eligible_faults())} faults, seed {args.seed}")
        return summarise(list(on_the_mock(names, sdks)), show_all=False)


if __name__ == "__main__":
    sys.exit(main())
