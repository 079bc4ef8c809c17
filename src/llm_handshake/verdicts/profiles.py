"""What each client that --for takes needs of an endpoint."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..common.errors import unknown
from ..report.model import AGENTS, ANTHROPIC_SDKS, OPENAI_SDKS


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
# Without what only agents send: a key in x-api-key, a late system turn, and count_tokens.
_MESSAGES_PROBES = (
    *("text", "stream", "bearer", "system", "turns", "limit", "json", "invalid-request"),
    *("tools", "tool-auto", "tool-stream", "tool-result", "tool-result-stream"),
)
_ANTHROPIC_SDK = Profile(
    probes=tuple(f"messages-{name}" for name in _MESSAGES_PROBES),
    needs=tuple(f"messages.{name}" for name in (*_SDK.needs, "headers")),
)
_SDK_PROFILES = dict.fromkeys(OPENAI_SDKS, _SDK) | dict.fromkeys(ANTHROPIC_SDKS, _ANTHROPIC_SDK)
# An agent has one probe and one capability, both with its own name.
_AGENT_PROFILES = {name: Profile(probes=(name,), needs=(name,)) for name in AGENTS}
PROFILES = _SDK_PROFILES | _AGENT_PROFILES


def profile_of(client: str) -> Profile:
    if client not in PROFILES:
        raise unknown("client", client, PROFILES, f"choose from {', '.join(PROFILES)}")
    return PROFILES[client]


def probes_for(clients: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for client in clients for name in profile_of(client).probes))
