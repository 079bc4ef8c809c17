"""Anthropic's SDK speaks only Messages, and the other SDKs speak everything but Messages.

Nothing is said of an SDK where the other family's API was used: not even that it is unknown.
"""

from __future__ import annotations

from collections.abc import Collection

from ..report.model import ANTHROPIC_SDKS, CLIENTS, OPENAI_SDKS, Result

_ANTHROPIC_AREA = "messages"


def is_foreign(result: Result, client: str | None) -> bool:
    """Whether the result is about an API of the other family."""
    if result.agent:
        return client in CLIENTS
    if result.area == _ANTHROPIC_AREA:
        return client in OPENAI_SDKS
    return client in ANTHROPIC_SDKS


def family_of(measured: Collection[str]) -> tuple[str, ...]:
    """The SDKs that can meet a fault, given those that were measured on it."""
    families = [one for one in (OPENAI_SDKS, ANTHROPIC_SDKS) if set(one).intersection(measured)]
    if not families and measured:  # only a coding agent sends that request
        return tuple(measured)
    if len(families) == 1:
        return families[0]
    return CLIENTS
