"""What a finding does to each client, in words. They come back unescaped."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..report.model import AGENTS
from ..verdicts.families import family_of
from ..verdicts.folding import Entry
from .wording import as_code

# How the measured table starts a text that describes an exception and does not quote it.
_DESCRIBED_ERRORS = ("the exception for", "on the second turn")


class _Harm(NamedTuple):
    outcome: str  # "raises" or "wrong"
    error: str
    limit: str  # see Finding.client_limits


def client_lines(entry: Entry, only: Sequence[str] = ()) -> list[str]:
    """What each client does on meeting the fault. Those that do the same share a line."""
    if all(finding.beyond_sdks for finding in entry.findings):
        return ["no SDK sends this request"]
    family = family_of(entry.clients())
    wanted = [name for name in only if name in family] if only else family
    effects = entry.clients()
    if only:
        effects = {client: effect for client, effect in effects.items() if client in only}
    alike: dict[_Harm, list[str]] = {}
    unharmed = []
    for client, (outcome, error) in effects.items():
        if outcome == "ok":
            unharmed.append(client)
        else:
            harm = _Harm(outcome, error, _client_limit(entry, client))
            alike.setdefault(harm, []).append(client)
    worst_first = sorted(alike, key=lambda harm: harm.outcome != "raises")
    lines = [_harm_line(alike[harm], harm) for harm in worst_first]
    if entry.any_client:
        all_named = len(effects) - len(unharmed) == len(wanted)
        if not all_named and entry.finding.cause != "setup":
            lines.append("affects every client")
    elif effects:
        unknown = [client for client in wanted if client not in effects]
        lines.append(_other_clients(unharmed, unknown))
    return list(filter(None, lines))


def _other_clients(unharmed: list[str], unknown: list[str]) -> str:
    parts = []
    if unharmed:
        parts.append(f"unharmed: {', '.join(unharmed)}")
    if unknown:
        parts.append(f"unknown: {', '.join(unknown)}")
    return "; ".join(parts)


def _client_limit(entry: Entry, client: str) -> str:
    """A limit says that plain calls work, so every finding must have left them unharmed."""
    limits = [
        finding.client_limits.get(client, "")
        for finding in entry.findings
        if finding.clients.get(client) != "ok" and not finding.beyond_sdks
    ]
    if entry.any_client or not all(limits):
        return ""
    return max(limits, key=len, default="")  # the longest names every helper that the others do


def _harm_line(clients: list[str], harm: _Harm) -> str:
    who = ", ".join(clients)
    if harm.outcome == "wrong":
        line = f"with {who}, {harm.error or 'the application gets wrong data'}"
    else:
        verb = "throws" if len(clients) == 1 else "throw"
        error = harm.error
        if not error.startswith(_DESCRIBED_ERRORS):
            error = as_code(error)
        line = f"{who} {verb} {error}".rstrip()
    if harm.limit and clients[0] not in AGENTS:  # an agent's verdict states its limit
        line += f" (works, but {harm.limit})"
    return line
