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

_MOST_LISTED = 5  # probes or places of one finding, without --verbose
_WORD_WIDTH = len("fixed  ")


def render_comparison(
    comparison: Comparison,
    format: str,
    verbose: bool = False,
    style: Style = PLAIN,
    heading: str = "Comparison",
) -> str:
    if format == "json":
        return dumps({"format": FORMAT, **encode(comparison)})
    subject = _subject(comparison)
    findings = _findings(comparison, None if verbose else _MOST_LISTED)
    if format == "markdown":
        return _markdown(comparison, f"{heading}: {markup.code(subject)}", findings)
    return _text(comparison, f"{heading}: {subject}", findings, style)


def _markdown(comparison: Comparison, title: str, findings: list[wording.Row]) -> str:
    verdict, _ = _verdict(comparison)
    blocks = [[f"## {title}"], [f"**{markup.escape(verdict)}**"]]
    rows = _rows(comparison)
    if rows:
        blocks.append(markup.table([("Probe", "Before", "After", "Change"), *rows]))
    return paragraphs([*blocks, markup.bullets(findings), _cost(comparison)])


def _text(comparison: Comparison, title: str, findings: list[wording.Row], style: Style) -> str:
    rows = [(probe, old, "->", new, remark) for probe, old, new, remark in _rows(comparison)]
    lines = []
    for word, text in findings:
        lead = style.paint(word.ljust(_WORD_WIDTH), word)
        lines += style.hang(lead, _WORD_WIDTH, text.replace("`", ""))
    verdict, tone = _verdict(comparison)
    closing = [*_cost(comparison), style.paint(verdict, tone)]
    return paragraphs([[style.paint(title, "bold")], style.table(rows, "  "), lines, closing])


def _subject(comparison: Comparison) -> str:
    before = _describe(comparison.before)
    after = _describe(comparison.after)
    if before == after:
        return before
    return f"{before} -> {after}"


def _describe(target: Target) -> str:
    return f"{wording.title(target)} {target.server_version}".strip()


def _rows(comparison: Comparison) -> list[tuple[str, str, str, str]]:
    """The probes whose status changed or that have a remark, regressions first."""
    rows: list[tuple[str, str, str, str]] = []
    for change in sorted(comparison.changes, key=lambda change: not change.regression):
        remark = _remark(change)
        if remark or change.before != change.after:
            rows.append((change.probe, change.before or "absent", change.after or "absent", remark))
    return rows


def _remark(change: Change) -> str:
    if change.regression:
        return f"regression ({change.regression})"
    return f"not counted ({change.excuse})" if change.excuse else ""


def _findings(comparison: Comparison, most: int | None) -> list[wording.Row]:
    changes = comparison.changes
    # `fold` takes results, so each probe's findings are wrapped in one.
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
    """The closing sentence, and the name of its colour."""
    if comparison.incomplete:
        return f"The later run is incomplete: {comparison.incomplete}", "fail"
    count = sum(bool(change.regression) for change in comparison.changes)
    if comparison.cost and comparison.cost.regressed:
        count += 1
    parts = [counted(count, "regression") if count else "No regression"]
    excused = sum(bool(change.excuse) for change in comparison.changes)
    if excused:
        parts.append(f"{counted(excused, 'change')} not counted")
    parts.append(f"{counted(comparison.unchanged, 'probe')} unchanged")
    tone = "fail" if count else "pass"
    return "; ".join(parts), tone
