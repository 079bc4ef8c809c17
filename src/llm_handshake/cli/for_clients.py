"""The option --for, which chooses the probes as well as the gate."""

from __future__ import annotations

import argparse

from ..common.errors import InputError
from ..report.model import AGENTS, Json
from ..verdicts.gating import names_in
from ..verdicts.profiles import PROFILES, probes_for


def add_for_argument(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--for",
        dest="for_clients",
        action="append",
        metavar="CLIENTS",
        help=f"judge for these clients, and fail unless it works for them: {', '.join(PROFILES)}",
    )


def needed_probes(args: argparse.Namespace) -> list[str]:
    return probes_for(names_in(args.for_clients or ()))


def client_settings(args: argparse.Namespace) -> Json:
    """The Config fields that --for sets. It takes nothing away from --probes."""
    needed = needed_probes(args)
    if args.probes is None:
        return {"probes": needed} if needed else {}
    return {"probes": with_agents(args)}


def with_agents(args: argparse.Namespace) -> str:
    """--probes, and the probe of each agent in --for: no other probe can judge an agent."""
    agents = [name for name in needed_probes(args) if name in AGENTS]
    return ",".join([args.probes, *agents])


def refuse_agents(args: argparse.Namespace) -> None:
    """For the commands that send no request of their own."""
    for name in names_in(args.for_clients or ()):
        if name in AGENTS:
            raise InputError(f"only check can judge for {name}: run check --for {name}")
