"""The top of the HTML report: the headline and the capabilities. Also the clients' verdicts."""

from __future__ import annotations

from ..report.completeness import cost_only_its_probe
from ..report.model import Report, Target
from ..verdicts.capabilities import capabilities as capabilities_of
from ..verdicts.folding import Entry
from . import answer, wording
from .answer import Line, Table
from .page import Child, Html, grid, pill, prose, section, tag


def header(report: Report, table: Table, entries: list[Entry]) -> Html:
    counts = _counts(table)
    tone, headline = _headline(report, counts, entries)
    return tag(
        f"header.card.{tone}",
        tag("p.brand", "llm-handshake"),
        tag("h1", headline),
        target_line(report.target),
        _summary(counts) if report.complete else None,
        tag("p.counts", wording.incomplete(report)) if report.stopped else None,
    )


def target_line(target: Target) -> Html:
    name = tag("b", target.name, " ") if target.name else None
    return tag("p.target", name, wording.address(target))


def _counts(table: Table) -> dict[str, int]:
    counts = {verdict: table.total(verdict) for verdict in answer.ORDER}
    del counts[answer.NOT_OFFERED]
    return {verdict: count for verdict, count in counts.items() if count}


def _headline(report: Report, counts: dict[str, int], entries: list[Entry]) -> tuple[str, str]:
    """The name of the headline's colour, and its text."""
    if report.interrupted:
        return "warn", wording.INTERRUPTED
    is_setup = entries and entries[0].label == "setup"
    if is_setup and not cost_only_its_probe(entries[0].finding, report):
        return "fail", f"Stopped: {entries[0].finding.message}"
    if report.stopped:
        return "fail", "The run stopped early"
    if not counts:
        return "unknown", "No capability was tested"
    total = sum(counts.values())
    worst = next(one for one in ("breaks", "limited", "unknown", "works") if one in counts)
    ending = "capability works" if total == 1 else "capabilities work"
    headline = f"{counts.get('works', 0)} of {total} {ending}"
    if report.for_clients:
        headline += f" with {', '.join(report.for_clients)}"
    return worst, headline


def _summary(counts: dict[str, int]) -> Child:
    if not counts:
        return None
    parts = []
    start = 0
    for verdict, count in counts.items():
        parts.append(tag(f"rect.{answer.tone(verdict)}", x=start, width=count, height=1))
        start += count
    bar = tag(
        "svg.bar", parts, viewBox=f"0 0 {start} 1", preserveAspectRatio="none", aria_hidden="true"
    )
    words = " / ".join(f"{verdict}: {count}" for verdict, count in counts.items())
    return bar, tag("p.counts", words)


def capabilities(table: Table, entries: list[Entry]) -> Child:
    if not table.lines:
        return None
    rows = (_row(line, entries) for line in table.lines)
    return tag("section", tag("h2", table.title), tag("div.card", rows))


def agents(report: Report) -> Child:
    sections = []
    for sentence, lines in answer.agent_notes(report):
        configuration = tag("pre", ((line, tag("br")) for line in lines)) if lines else None
        sections.append(tag("section", tag("p", sentence), configuration))
    return sections


def _row(line: Line, entries: list[Entry]) -> Html:
    positions: dict[str, int] = {}
    for position, entry in enumerate(entries):
        positions.setdefault(entry.finding.code, position)
    links = [
        tag("a", code, href=f"#finding-{positions[code]}")
        for code in line.codes
        if code in positions
    ]
    tone = answer.tone(line.verdict)
    words = [tag("p", _names(line))]
    if line.condition:
        words.append(tag("p", prose(line.condition), [(" ", link) for link in links]))
    return tag(f"div.capability.{tone}", pill(line.verdict, tone), tag("div", words))


def _names(line: Line) -> Child:
    """Each in an element of its own, so that a name is not broken at a hyphen."""
    *others, last = line.names
    return [(tag("b", f"{name},"), " ") for name in others], tag("b", last)


def clients(report: Report) -> Child:
    """Each client's verdict, and the capabilities on which the clients differ."""
    overall = {name: verdict for name, verdict, _ in answer.client_rows(report)}
    if not overall:
        return None
    heading = [(name, tag("small", report.client_versions.get(name, ""))) for name in overall]
    pills = [pill(verdict, answer.tone(verdict)) for verdict in overall.values()]
    rows: list[list[Child]] = [[tag("b", "Worst verdict"), *pills]]
    by_client = [capabilities_of(report, name) for name in overall]
    for name in capabilities_of(report):
        verdicts = [own[name].verdict if name in own else "-" for own in by_client]
        if len(set(verdicts) - {"-"}) > 1:
            rows.append([name, *(_word(verdict, report) for verdict in verdicts)])
    legend = "A capability has a row only where its verdict differs between the clients."
    return section(
        "Clients", tag("div.clients", grid(["", *heading], rows)), tag("p.quiet", legend)
    )


def _word(verdict: str, report: Report) -> Html:
    shown = answer.shown_verdict(verdict, report.complete)
    tone = "skip" if verdict == "-" else answer.tone(shown)
    return tag(f"span.word.{tone}", shown)
