"""A comparison of two benches as text, Markdown or JSON."""

from __future__ import annotations

from ...common.words import counted
from ...formats import markup
from ...formats.changes import render_comparison
from ...formats.terminal import PLAIN, Style, paragraphs
from ...report.codec import encode
from ...report.jsonfile import dumps
from ..comparison import BenchComparison, Shift
from .wording import number

FORMAT = "llm-handshake-bench-comparison/1"


def render_bench_comparison(
    comparison: BenchComparison, format: str, verbose: bool = False, style: Style = PLAIN
) -> str:
    if format == "json":
        return dumps({"format": FORMAT, **encode(comparison)})
    findings = render_comparison(comparison.findings, format, verbose, style, "Findings")
    findings = findings.rstrip("\n")
    rows = [("Figure", "Before", "After", "Change", "Outcome"), *map(_row, comparison.shifts)]
    notes = _notes(comparison)
    verdict = _verdict(comparison)
    if format == "markdown":
        return paragraphs(
            [[findings], ["## Figures"], markup.table(rows), notes, [f"**{verdict}**"]]
        )
    tone = "fail" if comparison.regressed else "pass"
    return paragraphs([[findings], style.table(rows), [*notes, style.paint(verdict, tone)]])


def _notes(comparison: BenchComparison) -> list[str]:
    tolerance = comparison.tolerance
    notes = [f"Tolerance: {tolerance.percent:g}%, and for a time at least {tolerance.ms:g} ms."]
    if any(None in (shift.before, shift.after) for shift in comparison.shifts):
        notes.append("A dash is a figure that is unknown, or whose sample is too small.")
    return notes


def _verdict(comparison: BenchComparison) -> str:
    worse = sum(shift.outcome == "regression" for shift in comparison.shifts)
    verdict = "Regression" if comparison.regressed else "No regression"
    verdict += f": {counted(worse, 'figure')} worse beyond the tolerance"
    if comparison.findings.incomplete:
        verdict += ", and the later run is incomplete"
    elif comparison.findings.regressed:
        verdict += ", and the findings or the cost are worse"
    return verdict


def _row(shift: Shift) -> tuple[str, str, str, str, str]:
    change = ""
    if shift.before and shift.after is not None:
        change = f"{shift.after / shift.before - 1:+.0%}"
    return shift.figure, number(shift.before), number(shift.after), change, shift.outcome
