"""A comparison as text, Markdown or JSON."""

from __future__ import annotations

from ..common.words import counted, listed
from ..report.codec import encode
from ..report.jsonfile import dumps
from ..report.model import Result, Target
from ..verdicts.comparison import Change, Comparison
from ..verdicts.folding import Entry, fold
from . import markup, wording
from .terminal import PLAIN, Style, paragraphs

FORMAT = "llm-handshake-comparison/1"
FORMATS = ("text", "json", "markdown")


def render_comparison(
    comparison: Comparison,
    format: str,
    verbose: bool = False,
    style: Style = PLAIN,
    heading: str = "Comparison",
) -> str:
    if format == "json":
        return dumps({"format": FORMAT, **encode(comparison)})
    before, after = _describe(comparison.before), _describe(comparison.after)
    subject = before if before == after else f"{before} -> {after}"
    rows, findings = _rows(comparison), _findings(comparison, None if verbose else 5)
    verdict, tone = _verdict(comparison)
    if format == "markdown":
        return paragraphs(
            [
                [f"## {heading}: {markup.code(subject)}"],
                [f"**{markup.escape(verdict)}**"],
                markup.table([("Probe", "Before", "After", "Change"), *rows]) if rows else [],
                markup.bullets(findings),
                _cost(comparison),
            ]
        )
    lines = [
        line
        for word, text in findings
        for line in style.hang(style.paint(f"{word:<7}", word), 7, text.replace("`", ""))
    ]
    table = style.table([(probe, old, "->", new, why) for probe, old, new, why in rows], "  ")
    title = style.paint(f"{heading}: {subject}", "bold")
    return paragraphs([[title], table, lines, [*_cost(comparison), style.paint(verdict, tone)]])


def _describe(target: Target) -> str:
    return f"{wording.title(target)} {target.server_version}".strip()


def _rows(comparison: Comparison) -> list[tuple[str, str, str, str]]:
    """The probes whose status changed or that have a remark, regressions first."""
    moved = [
        change for change in comparison.changes if _remark(change) or change.before != change.after
    ]
    return [
        (one.probe, one.before or "absent", one.after or "absent", _remark(one))
        for one in sorted(moved, key=lambda change: not change.regression)
    ]


def _remark(change: Change) -> str:
    if change.regression:
        return f"regression ({change.regression})"
    return f"not counted ({change.excuse})" if change.excuse else ""


def _findings(comparison: Comparison, most: int | None) -> list[wording.Row]:
    changes = comparison.changes
    new = tuple(Result(change.probe, "pass", findings=change.new) for change in changes)
    fixed = tuple(Result(change.probe, "pass", findings=change.fixed) for change in changes)
    rows = [("new", _entry_line(entry, most)) for entry in fold(new)]
    return rows + [("fixed", _entry_line(entry, most)) for entry in fold(fixed)]


def _entry_line(entry: Entry, most: int | None) -> str:
    finding = entry.finding
    about = [entry.label]
    if finding.ignored:
        about.append("ignored")
    paths = [f"`{path}`" for path in entry.paths if path]
    if paths:
        about.append(f"at {listed(paths, most)}")
    about.append(f"in {listed(entry.probes, most)}")
    return f"`{finding.code}`: {finding.message} ({'; '.join(about)})"


def _cost(comparison: Comparison) -> list[str]:
    cost = comparison.cost
    if not cost:
        return []
    amounts = f"{wording.amount(cost.before)} before, {wording.amount(cost.after)} after"
    outcome = "not met" if cost.regressed else "met"
    lines = [f"Estimated cost: {amounts}: the limit of +{cost.allowed_percent:g}% is {outcome}."]
    if cost.unknown_before or cost.unknown_after:
        lines.append(
            f"Requests of unknown cost: {cost.unknown_before} before, {cost.unknown_after} after."
        )
    return lines


def _verdict(comparison: Comparison) -> tuple[str, str]:
    count = sum(bool(change.regression) for change in comparison.changes)
    if comparison.cost and comparison.cost.regressed:
        count += 1
    if comparison.incomplete:
        return f"The later run is incomplete: {comparison.incomplete}", "fail"
    parts = [counted(count, "regression") if count else "No regression"]
    excused = sum(bool(change.excuse) for change in comparison.changes)
    if excused:
        parts.append(f"{counted(excused, 'change')} not counted")
    parts.append(f"{counted(comparison.unchanged, 'probe')} unchanged")
    return "; ".join(parts), "fail" if count else "pass"
