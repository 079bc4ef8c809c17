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
    rows = [
        (u.input_tokens, u.output_tokens, u.cached_tokens, u.reasoning_tokens) for u in usages if u
    ]
    return Usage(*map(sum, zip(*rows, strict=True))) if rows else None


def cost_of(usage: Usage | None, prices: Prices | None) -> float | None:
    """Cached tokens are within the input and reasoning within the output, so each token is priced once."""
    if usage is None or prices is None:
        return None
    cached_price = prices.input if prices.cached is None else prices.cached
    fresh = usage.input_tokens - usage.cached_tokens
    return (
        fresh * prices.input
        + usage.cached_tokens * cached_price
        + usage.output_tokens * prices.output
    ) / 1e6
