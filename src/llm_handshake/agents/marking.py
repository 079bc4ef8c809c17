"""Writes into a finding what it means for an agent. verdicts/harm.py reads it from there."""

from __future__ import annotations

from dataclasses import replace

from ..findings.rule import Found
from ..report.model import identity
from ..rules.errors import status
from ..rules.turn import lost_input
from .profile import Profile

_SMALL_CONTEXT = (
    status.CONTEXT_TOO_SMALL,
    status.PROMPT_TOO_LONG,
    lost_input.PROMPT_TRUNCATED,
    lost_input.OVERFLOW_EMPTY,
)


def harmless(profile: Profile, finding: Found) -> Found:
    return replace(finding, severity="note", clients={profile.name: "ok"})


def breaking(profile: Profile, finding: Found, harm: str) -> Found:
    """`harm` follows "with codex," in a sentence."""
    if is_small_context(finding):
        size = f"{profile.title}'s first prompt alone is about {profile.prompt_tokens:,} tokens."
        finding = replace(finding, hint=f"{size} Give the server a larger context.")
    return replace(
        finding,
        severity="fail",
        clients={profile.name: "wrong"},
        client_errors={profile.name: harm},
    )


def limiting(profile: Profile, finding: Found, harm: str, condition: str) -> Found:
    """The loop finishes, on this condition."""
    harming = breaking(profile, finding, harm)
    return replace(harming, severity="warn", client_limits={profile.name: condition})


def blames_server(finding: Found) -> bool:
    return finding.cause in ("server", "rejected")


def is_small_context(finding: Found) -> bool:
    return finding.rule in _SMALL_CONTEXT or identity(finding) == ("limit_exceeded", "body")
