"""Tells the model's luck from a change in the server.

A model does not answer the same way twice. It may call a tool today and not tomorrow, so a
fault of the server can be visible in one run and hidden in the next.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from math import comb
from typing import NamedTuple

from ..report.model import Finding, Report, Result

# Words in the path of a member whose value, or whose presence, follows from what the model wrote.
_MODEL_OUTPUT = re.compile(
    r"tool|argument|content|text|reasoning|output|item|finish_reason|logprobs|messages|max_"
    r"|stop_reason|stop_sequence|partial_json"
)
# A rise counts only if luck would give it at most this often. The second is for a fault that is now
# in every run. It is larger, so that 5 runs can show such a fault.
_CHANCE_OF_A_RISE = 0.001
_CHANCE_OF_A_RISE_TO_ALWAYS = 0.025
_MOST_RUNS = 10_000


class Rate(NamedTuple):
    """How often a finding was seen."""

    seen: int
    runs: int

    def __str__(self) -> str:
        return f"{self.seen} of {self.runs}"


def depends_on_model(finding: Finding) -> bool:
    """Whether another answer from the model could have hidden the finding."""
    if finding.cause == "server":
        return bool(_MODEL_OUTPUT.search(finding.path))
    return finding.cause == "model"


def is_inconclusive(finding: Finding) -> bool:
    """Whether the finding says that the model left nothing to judge."""
    return finding.cause == "model" and finding.severity != "note"


def inconclusive(result: Result) -> list[Finding]:
    return list(filter(is_inconclusive, result.findings))


def always_inconclusive(result: Result, report: Report) -> set[str]:
    """The codes that made the probe inconclusive in every one of its runs."""
    runs = result.runs or report.settings.repeat
    return {finding.code for finding in inconclusive(result) if finding.runs >= runs}


def skipped_for(result: Result, findings: Iterable[Finding]) -> bool:
    """Whether one of the findings is why the probe was skipped."""
    codes = (finding.code for finding in findings)
    return result.status == "skip" and names_a_code(result.reason, codes)


def names_a_code(skip_reason: str, codes: Iterable[str]) -> bool:
    """The reason for a skip names the code of the finding that caused it."""
    return not set(re.findall(r"\w+", skip_reason)).isdisjoint(codes)


def rate_of(finding: Finding, result: Result, report: Report) -> Rate:
    """Out of the runs that could have shown the finding."""
    runs = result.runs or report.settings.repeat
    if depends_on_model(finding):
        runs -= max((other.runs for other in inconclusive(result)), default=0)
    return Rate(finding.runs, max(runs, finding.runs))


def has_risen(before: Rate, after: Rate) -> bool:
    """Whether a finding is more frequent than luck explains, by Fisher's exact test."""
    if after.seen * before.runs <= before.seen * after.runs:
        return False
    if min(*before, *after) < 0 or before.runs + after.runs > _MOST_RUNS:
        return False  # no run has such counts; a damaged file must not hang the comparison
    # Of all the ways to spread the sightings over the runs: those with at least as many late ones.
    seen = before.seen + after.seen
    ways = sum(
        comb(after.runs, late) * comb(before.runs, seen - late)
        for late in range(after.seen, min(after.runs, seen) + 1)
    )
    chance = ways / comb(before.runs + after.runs, seen)
    if after.seen == after.runs:
        return chance <= _CHANCE_OF_A_RISE_TO_ALWAYS
    return chance <= _CHANCE_OF_A_RISE
