"""Tokens and money, at the user's prices."""

from __future__ import annotations

from collections.abc import Iterable

from ..config import Prices
from ..report.model import Usage

_TEMPLATE_TOKENS = 100  # roles, markers and a default system prompt


def estimated_input_tokens(body: bytes) -> int:
    """Generous: English takes about four bytes a token, and this allows two."""
    return len(body) // 2 + _TEMPLATE_TOKENS


def total(usages: Iterable[Usage | None]) -> Usage | None:
    """The sum of the counts that are known, or None if none is."""
    known = [usage for usage in usages if usage]
    if not known:
        return None
    return Usage(
        sum(usage.input_tokens for usage in known),
        sum(usage.output_tokens for usage in known),
        sum(usage.cached_tokens for usage in known),
        sum(usage.reasoning_tokens for usage in known),
    )


def cost_of(usage: Usage | None, prices: Prices | None) -> float | None:
    """Each token is priced once: the input includes cached tokens, and the output reasoning."""
    if usage is None or prices is None:
        return None
    cached_price = prices.input if prices.cached is None else prices.cached
    fresh = (usage.input_tokens - usage.cached_tokens) * prices.input
    cached = usage.cached_tokens * cached_price
    output = usage.output_tokens * prices.output
    return (fresh + cached + output) / 1e6
