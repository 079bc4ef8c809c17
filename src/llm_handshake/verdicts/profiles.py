"""What each client that --for takes needs of an endpoint."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..common.errors import unknown
from ..report.model import CLIENTS


class Profile(NamedTuple):
    probes: tuple[str, ...]  # what --for selects when --probes is not given
    needs: tuple[str, ...]  # the capabilities that must work, when those probes were selected


_SDK = Profile(
    probes=("app",),
    needs=(
        *("chat", "system-messages", "history", "token-limit", "streaming", "usage", "user-agent"),
        *("tool-calls", "forced-tool-choice", "tool-loop"),
        *("streamed-tool-calls", "streamed-tool-loop", "structured-output"),
    ),
)
PROFILES = dict.fromkeys(CLIENTS, _SDK)


def profile_of(client: str) -> Profile:
    if client not in PROFILES:
        raise unknown("client", client, PROFILES, f"choose from {', '.join(PROFILES)}")
    return PROFILES[client]


def probes_for(clients: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for client in clients for name in profile_of(client).probes))
