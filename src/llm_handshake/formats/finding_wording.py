"""What every format says of one finding. It comes back unescaped; `backticks` mark code."""

from __future__ import annotations

from collections.abc import Sequence

from ..common.words import listed
from ..report.model import (
    Finding,
    Report,
)
from ..verdicts.families import family_of
from ..verdicts.folding import Case, Entry
from .client_wording import client_lines
from .wording import Row, as_code, filled, labelled

_ORIGINS = {
    "gateway": "gateway (the upstream does not do this)",
    "upstream": "upstream (the gateway passes it on)",
}


def tags(entry: Entry, report: Report, brief: bool = False) -> list[str]:
    marks = []
    if report.settings.repeat > 1:
        runs = max(finding.runs for finding in entry.findings)
        marks.append(f"{runs} of {report.settings.repeat} {report.repeat_unit}")
    if entry.finding.cause == "rejected" and not brief:
        marks.append("refused by the server")
    if entry.label == "inconclusive" and not brief:
        marks.append("not held against the server")
    if entry.finding.ignored:
        marks.append("ignored")
    return marks


def details(entry: Entry, most: int | None = None, clients: Sequence[str] = ()) -> list[Row]:
    """The rows under a finding's message. An empty label continues the row above."""
    rows = _case_rows(entry.cases, most)
    effects = client_lines(entry, clients)
    if most is not None and len(effects) > most and _every_client_throws_on_refusal(entry):
        effects = ["every client throws its exception for that status"]
    rows += labelled("clients", effects)
    rows.append(("origin", _ORIGINS.get(entry.finding.origin or "", "")))
    rows += labelled("workaround", entry.workarounds[:most])
    rows += labelled("fix", entry.hints[:most])
    return filled(rows)


def _every_client_throws_on_refusal(entry: Entry) -> bool:
    throwing = {name for name, effect in entry.clients().items() if effect.outcome == "raises"}
    return entry.finding.cause == "rejected" and throwing.issuperset(family_of(throwing))


def _case_rows(cases: list[Case], most: int | None) -> list[Row]:
    """A row for each case. What all cases expected, or all saw, is said once at the end."""
    first = cases[0].finding
    shown = cases
    if most is not None and len(cases) > most + 1:
        shown = cases[:most]
    same_expected = all(case.finding.expected == first.expected for case in cases)
    same_seen = all(case.finding.seen == first.seen for case in cases)
    # Cases at one place are told apart by their probes.
    by_probe = len(cases) > 1 and all(case.finding.path == first.path for case in cases)
    lines = []
    for case in shown:
        name = listed(case.probes, 1) if by_probe else _place(case.finding)
        lines.append(_case_line(name, case.finding, not same_expected, not same_seen))
    if len(shown) < len(cases):
        lines.append(f"and {len(cases) - len(shown)} more")
    if by_probe:
        rows = [("where", as_code(first.path)), *labelled("cases", lines)]
    else:
        rows = labelled("where", lines)
    if same_expected:
        rows.append(("expected", first.expected))
    if same_seen:
        rows.append(("seen", first.seen))
    return rows


def other_case(case: Case, beside: Finding) -> str:
    """A case on one line, without what it shares with the finding that is shown in full."""
    finding = case.finding
    name = listed(case.probes, 1)
    if finding.path != beside.path:
        name = f"{_place(finding)} in {name}".lstrip()
    return _case_line(name, finding, finding.expected != beside.expected, seen=True)


def _case_line(name: str, finding: Finding, expected: bool, seen: bool) -> str:
    parts = []
    if expected and finding.expected:
        parts.append(f"expected {finding.expected}")
    if seen and finding.seen:
        parts.append(f"seen {finding.seen}")
    return ": ".join(filter(None, (name, "; ".join(parts))))


def _place(finding: Finding) -> str:
    parts = []
    if finding.path:
        parts.append(f"`{finding.path}`")
    if finding.event is not None:
        parts.append(f"event {finding.event}")
    if finding.occurrences > 1:
        parts.append(f"{finding.occurrences:,} times")
    return ", ".join(parts)
