"""Whether a finding harms a client, and how badly.

`harm_to` is the one place that decides this. The capabilities, the gate, the comparison and the
choice of which findings to show all ask it, so they cannot disagree.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

from ..common.words import listed
from ..report.model import AGENTS, ANTHROPIC_SDKS, Finding
from .families import family_of

Verdict = Literal["breaks", "limited", "unknown", "works"]
VERDICTS: tuple[Verdict, ...] = ("breaks", "limited", "unknown", "works")  # worst first

# No SDK fails on these, but the application does not get what it asked for.
_NOTHING_TO_READ = ("usage_missing",)
# A workaround that starts with this may help, but does not make the capability usable.
STOPGAP = "As a stopgap, "


class Harm(NamedTuple):
    verdict: Verdict
    condition: str = ""  # the limit, or why it breaks, or why that is not known


HARMLESS = Harm("works")


def harm_to(finding: Finding, client: str | None) -> Harm:
    """What this finding alone means for the client. With None, for applications in general."""
    if client in AGENTS:
        return _to_an_agent(finding, client)
    if finding.code == "call_needs_examples":  # the server may be sound, yet applications fail
        return Harm("unknown", finding.message)
    if finding.cause == "model" or finding.code == "input_unproven":
        return HARMLESS  # it takes evidence away, and says nothing against the server
    if finding.cause not in ("server", "rejected") or finding.code == "route_unproven":
        return Harm("unknown", finding.message)
    if client and finding.beyond_sdks:
        return HARMLESS
    if finding.any_client or finding.code in _NOTHING_TO_READ:
        return _for_every_call(finding)
    if client is None:
        return _in_general(finding)
    return _to_one_client(finding, client)


def verdict_for(finding: Finding, client: str | None) -> Verdict:
    return harm_to(finding, client).verdict


def _for_every_call(finding: Finding) -> Harm:
    if finding.workaround and not finding.workaround.startswith(STOPGAP):
        return Harm("limited", finding.workaround)
    return Harm("breaks", finding.message)


def _to_one_client(finding: Finding, client: str) -> Harm:
    outcome = finding.clients.get(client)
    if outcome == "ok":
        return HARMLESS
    if client in finding.client_limits:
        return Harm("limited", finding.client_limits[client])
    if outcome:
        return _for_every_call(finding)
    if finding.severity == "note":
        return HARMLESS
    if finding.cause == "rejected":
        return _for_every_call(finding)  # no client gets an answer out of a refusal
    return Harm("unknown", f"{finding.message} The effect on {client} was not measured.")


def _to_an_agent(finding: Finding, agent: str) -> Harm:
    """An agent's probe has written its effect into each finding whose effect is known."""
    if agent in finding.client_limits:
        return Harm("limited", finding.client_limits[agent])
    outcome = finding.clients.get(agent)
    if outcome == "ok" or (outcome is None and finding.severity == "note"):
        return HARMLESS
    cause = finding.message
    if finding.seen and finding.cause != "model":
        place = "" if finding.path in ("", "status", "body") else f"{finding.path}: "
        cause = f"{cause.removesuffix('.')} ({place}{finding.seen})."
    effect = finding.client_errors.get(agent, "")
    if effect.startswith("it "):  # what the agent itself does
        cause = f"{cause.removesuffix('.')}, so {agent} {effect.removeprefix('it ')}."
    if outcome:
        return Harm("breaks", cause)
    if finding.cause == "server":
        cause += f" The effect on {agent} was not measured."
    return Harm("unknown", cause)


def _in_general(finding: Finding) -> Harm:
    """It breaks if it breaks most clients. Otherwise the choice of client is a limit."""
    if finding.code == "prompt_too_long":  # the server is right, yet the prompt gets no answer
        return Harm("limited", "Send shorter prompts, or load the model with a larger context.")
    if finding.beyond_sdks and finding.severity != "note":
        return Harm("limited", f"{finding.message} No SDK sends such a request.")
    if family_of(finding.clients) == ANTHROPIC_SDKS and finding.severity != "fail":
        # One SDK does not speak for most clients. It can only show a way to live with a failure.
        finding = replace(finding, clients={})
    harmed = [client for client, outcome in finding.clients.items() if outcome != "ok"]
    broken = [client for client in harmed if client not in finding.client_limits]
    most_break = 2 * len(broken) > len(finding.clients)
    if most_break or (not finding.clients and _is_serious(finding)):
        return _for_every_call(finding)
    if harmed:
        return Harm("limited", _without_clients(finding, harmed, broken))
    if finding.severity == "fail":
        return Harm("limited", f"{finding.message} The measured SDKs cope; other code may not.")
    if finding.severity == "warn" and not finding.clients:
        return Harm("limited", finding.workaround or finding.message)
    return HARMLESS


def _is_serious(finding: Finding) -> bool:
    is_refusal = finding.cause == "rejected" and finding.severity == "warn"
    return is_refusal or finding.severity == "fail"


def _without_clients(finding: Finding, harmed: list[str], broken: list[str]) -> str:
    """Such as "not with vercel-ai; not with the `.stream()` helper of openai-node"."""
    parts = []
    if broken:
        parts.append(f"not with {listed(broken)}")
    clients_by_limit: dict[str, list[str]] = {}
    for client in harmed:
        if client not in broken:
            clients_by_limit.setdefault(finding.client_limits[client], []).append(client)
    parts += [f"{limit} ({', '.join(clients)})" for limit, clients in clients_by_limit.items()]
    return "; ".join(parts)


def is_harmful(verdict: Verdict) -> bool:
    return verdict in ("breaks", "limited")


def breaks_a_client(finding: Finding) -> bool:
    """Whether any call of a client is harmed, even if there is a workaround."""
    clients = {*family_of(finding.clients), *finding.clients}
    return any(is_harmful(verdict_for(finding, client)) for client in clients)


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=VERDICTS.index)
