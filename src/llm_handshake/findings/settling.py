"""From everything that the rules found to each cause, once."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..report.model import identity
from .rule import Found


def settle(findings: Iterable[Found]) -> list[Found]:
    """Folds repeats under one count, and drops findings that another explains."""
    first: dict[tuple[str, str], Found] = {}
    counts: dict[tuple[str, str], int] = {}
    for finding in findings:
        key = identity(finding)
        first.setdefault(key, finding)
        counts[key] = counts.get(key, 0) + finding.occurrences
    hidden = {symptom for finding in first.values() for symptom in finding.rule.hides}
    return [
        replace(finding, occurrences=counts[key])
        for key, finding in first.items()
        if finding.code not in hidden
    ]


def blocked(findings: Iterable[Found]) -> Found | None:
    """The first finding that leaves no usable reply."""
    return next((finding for finding in findings if finding.rule.effect != "none"), None)
