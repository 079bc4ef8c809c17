"""From what the shrinker found to findings."""

from __future__ import annotations

from dataclasses import replace

from ...common.words import counted
from ...findings.rule import Found, Rule
from ...rules.errors import causes
from .cause import Cause, written
from .shrinker import End, Shrunk

_FIX_FOR_SIZE = "Load the model with a larger context, or raise the limit on the size of a request."


def finding_of(cause: Cause, shrunk: Shrunk, status: int | None, step: str) -> Found:
    """`status` and `step` are those of the cause's minimal request."""
    refusal = "an error with HTTP 200" if status == 200 else f"HTTP {status}"
    seen = f"{refusal} for {cause.what}"
    if len(cause.paths) > 1 and any(len(path) > 1 for path in cause.paths):
        seen += f", at {' and '.join(map(written, cause.paths))}"
    if cause.limit:
        seen += f"; {cause.limit.accepted} was accepted"
    path = written(cause.paths[-1]) if cause.paths else "body"
    finding = _rule_of(cause, status).at(path, "HTTP 200", seen, step=step)
    if not cause.paths:
        finding = replace(finding, hint=_FIX_FOR_SIZE)
    if cause.change.loses_purpose:
        return replace(finding, severity="fail")
    if shrunk.repaired is None:
        return finding
    advice = cause.change.advice
    return replace(finding, workaround=f"{advice[0].upper()}{advice[1:]}.")


def _rule_of(cause: Cause, status: int | None) -> Rule:
    if status == 500:
        return causes.PART_CRASHES
    if cause.limit:
        return causes.LIMIT_EXCEEDED
    if len(cause.paths) > 1:
        return causes.COMBINATION_REJECTED
    return causes.PART_REJECTED


def with_end(refusal: Found, shrunk: Shrunk, must_pass: bool) -> Found:
    """The first refusal, with why the search did not get past it."""
    seen = refusal.seen.removesuffix("; the cause is unknown")
    outcome = shrunk.end.value
    if shrunk.end is not End.NOT_REPEATED:
        outcome = f"after {counted(shrunk.requests, 'smaller form')}, {outcome}"
        if must_pass and refusal.cause == "rejected":
            refusal = replace(refusal, severity="fail")
    return replace(refusal, seen=f"{seen}; {outcome}")
