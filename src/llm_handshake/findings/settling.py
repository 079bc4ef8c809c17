"""From everything that the rules found to each cause, once.

One fault often trips several rules. A finding is dropped when another of the same probe explains
it, in one of three ways:

1. A reply that lost part of its content (`loses_content`) is not judged for what it then lacks,
   or for what it means (`needs_content`).
2. An `inconclusive` finding says that the model gave nothing to judge. If the server refused the
   request, or failed on the reply's content, that is the reason, and the model is not blamed.
3. A rule lists any other symptoms in `hides`, or a symptom names its cause in `symptom_of`.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..report.model import identity
from .rule import Found, Rule


def settle(findings: Iterable[Found]) -> list[Found]:
    """Folds repeats under one count, and drops findings that another explains."""
    first: dict[tuple[str, str], Found] = {}
    counts: dict[tuple[str, str], int] = {}
    for finding in findings:
        key = identity(finding)
        first.setdefault(key, finding)
        counts[key] = counts.get(key, 0) + finding.occurrences
    rules = {finding.code: finding.rule for finding in first.values()}.values()
    return [
        replace(finding, occurrences=counts[key])
        for key, finding in first.items()
        if not any(explains(rule, finding.rule) for rule in rules)
    ]


def explains(cause: Rule, symptom: Rule) -> bool:
    """Whether a finding of the second rule says nothing new beside one of the first."""
    if cause is symptom or _hides(symptom, cause):
        return False
    return _is_a_symptom(cause, symptom) or _excuses_the_model(cause, symptom)


def explains_later(cause: Rule, symptom: Rule) -> bool:
    """The same, for a cause in an earlier probe. It excuses the model only within its topic."""
    if cause.topic == symptom.topic:
        return explains(cause, symptom)
    return _is_a_symptom(cause, symptom)


def _is_a_symptom(cause: Rule, symptom: Rule) -> bool:
    return _hides(cause, symptom) or (cause.loses_content and symptom.needs_content)


def _hides(cause: Rule, symptom: Rule) -> bool:
    return symptom in cause.hides or cause in symptom.symptom_of


def _excuses_the_model(cause: Rule, symptom: Rule) -> bool:
    # A finding with an effect tells the run what to do next, so it stays.
    if not symptom.inconclusive or symptom.effect != "none":
        return False
    if cause.cause == "rejected":
        return True
    if cause.cause != "server" or cause.severity != "fail":
        return False
    return cause.needs_content or cause.loses_content or cause.effect != "none"


def blocked(findings: Iterable[Found]) -> Found | None:
    """The first finding that leaves no usable reply."""
    return next((finding for finding in findings if finding.rule.effect != "none"), None)
