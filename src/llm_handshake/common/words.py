"""Phrases that findings, plans, reports and messages share."""

from __future__ import annotations

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """Such as "1 request" and "2,000 requests"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def listed(names: Sequence[str], most: int | None = 6) -> str:
    """Names with commas, cut short when there are many."""
    if most is None or len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most} more"


def flag_of(name: str) -> str:
    """The option that sets the field of this name."""
    return "--" + name.replace("_", "-")
