"""The option --for, which chooses the probes as well as the gate."""

from __future__ import annotations

import argparse

from ..report.model import Json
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
    """The Config fields that --for sets. It never overrides --probes."""
    needed = needed_probes(args)
    if needed and args.probes is None:
        return {"probes": needed}
    return {}
