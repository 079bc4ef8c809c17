"""Pure functions from parsed replies to findings. Every reply meets every rule that applies to its API."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import islice

from ..report.model import Finding, identity
from ..wire.reply import Reply
from . import absence, connection, errors, framing, status
from .rule import MAX_FINDINGS, RULES, Findings, Rule

__all__ = ["RULES", "blocked", "catalogue", "checks_for", "judge", "settle"]

# The topics whose `check(reply)` judges a readable reply of each API.
_CHECKS: dict[str, tuple[str, ...]] = {
    "models": ("models",),
    "model": ("models",),
    "chat": (
        "chat",
        "chunks",
        "usage",
        "limits",
        "tools",
        "tool_stream",
        "tool_choice",
        "structured",
        "text",
        "delivery",
        "lost_input",
    ),
    "responses": ("responses", "response_events"),
    "embeddings": ("embeddings",),
    "rerank": ("rerank",),
    "completions": ("completions",),
    "media": ("media",),
}
# Every module that declares rules, in the order of the documentation.
TOPICS = {
    "connection": "Connection",
    "status": "Status",
    "features": "Refused features",
    "complaints": "Errors that the model causes",
    "errors": "Errors",
    "envelope": "Error bodies",
    "framing": "HTTP and SSE",
    "shapes": "Any member",
    "models": "Models",
    "chat": "Chat",
    "chunks": "Streams",
    "usage": "Usage",
    "consistency": "Consistency",
    "limits": "Parameters",
    "tools": "Tools",
    "tool_stream": "Streamed tools",
    "tool_choice": "Tool choice",
    "replay": "The second turn",
    "legacy_functions": "Legacy functions",
    "structured": "Structured output",
    "text": "Text",
    "lost_input": "Lost input",
    "delivery": "Delivery",
    "response_members": "Responses members",
    "responses": "Responses",
    "response_events": "Responses events",
    "response_items": "Responses streamed items",
    "embeddings": "Embeddings",
    "rerank": "Rerank",
    "completions": "Legacy completions",
    "media": "Media",
    "absence": "Absent APIs",
    "routes": "Route map",
    "run": "The run",
}
# Findings that do not matter when any answer will do.
_NO_ANSWER = (
    "empty_reply",
    "reasoning_budget",
    "reply_truncated",
    "replacement_unproven",
    "tool_arguments_mismatch",
)


def judge(reply: Reply) -> list[Finding]:
    """Everything that one reply shows, each cause once."""
    findings = settle(_findings(reply))
    if reply.expected.any_answer:
        return [finding for finding in findings if finding.code not in _NO_ANSWER]
    return findings


def _findings(reply: Reply) -> Findings:
    if reply.exchange.failure and not reply.refused:
        yield from connection.check(reply)
        return
    yield from errors.check_rate_limit_headers(reply)
    if reply.exchange.request and reply.exchange.request.status_only:
        yield from status.check_throttled(
            reply
        )  # any other status is the evidence that was asked for
    elif absent := absence.check(reply):
        yield absent
    elif mistake := errors.mistake_to_judge(reply):
        yield from errors.check_mistake(reply, mistake)
    elif reply.refused:
        yield from status.check(reply)
    else:
        unreadable = list(framing.check(reply))
        yield from unreadable
        if not blocked(unreadable):
            for check in checks_for(reply.api):
                yield from islice(check(reply), 3 * MAX_FINDINGS)


@cache
def checks_for(api: str) -> list[Callable[[Reply], Findings]]:
    return [import_module(f".{topic}", __name__).check for topic in _CHECKS.get(api, ())]


def settle(findings: Iterable[Finding]) -> list[Finding]:
    """Folds repeats under one count, and drops findings that another explains."""
    first: dict[tuple[str, str], Finding] = {}
    counts: dict[tuple[str, str], int] = {}
    for finding in findings:
        key = identity(finding)
        first.setdefault(key, finding)
        counts[key] = counts.get(key, 0) + finding.occurrences
    hidden = {symptom for code, _ in first for symptom in RULES[code].hides}
    return [
        replace(finding, occurrences=counts[key])
        for key, finding in first.items()
        if finding.code not in hidden
    ]


def blocked(findings: Iterable[Finding]) -> Finding | None:
    """The first finding that leaves no usable reply."""
    return next((finding for finding in findings if RULES[finding.code].effect != "none"), None)


def catalogue() -> dict[str, list[Rule]]:
    """Every rule, under the title of the topic that declares it."""
    modules = {title: import_module(f".{topic}", __name__) for topic, title in TOPICS.items()}
    return {
        title: [declared for declared in RULES.values() if declared.topic == module.__name__]
        for title, module in modules.items()
    }
