"""The report as one HTML page: the capabilities, then findings, clients, streams and probes."""

from __future__ import annotations

from collections import Counter

from ..report.model import Excerpt, Report, RequestRecord, Result
from ..verdicts.folding import Entry, repairs, skips
from ..verdicts.scoring import by_area, tally, worst_status
from . import answer, finding_wording, html_answer, reproduction, wording
from .page import Child, Html, definitions, page, pill, prose, section, tag
from .timeline import timeline


def render(report: Report, verbose: bool = False) -> str:
    table = answer.table_of(report)
    entries = answer.problems(report, table)
    return page(
        wording.title(report.target),
        html_answer.header(report, table, entries),
        html_answer.capabilities(table, entries),
        html_answer.agents(report),
        _sentences(wording.remarks_title(report), report.remarks),
        _sentences(wording.ADAPTATIONS, report.adaptations),
        findings(report, entries),
        _repairs(report),
        html_answer.clients(report),
        _streams(report),
        _probes(report, entries),
        _run(report),
    )


def _run(report: Report) -> Html:
    _, *totals = wording.totals(report)
    rows = wording.labelled("totals", totals) + wording.facts(report) + wording.provenance(report)
    next_step = _command("Go further", report.next_command) if report.next_command else None
    return section("Run", tag("div.card.padded", definitions(rows), next_step))


def findings(report: Report, entries: list[Entry]) -> Child:
    if not entries:
        return None
    # The boxes filter through CSS alone. The script reveals the search field.
    counts = Counter(entry.label for entry in entries)
    boxes = [_filter_box(label, count) for label, count in counts.items()]
    search = tag(
        "input",
        type="search",
        placeholder="Code, probe or client",
        aria_label="Filter findings",
        hidden=True,
    )
    cards = (_finding(entry, at, report) for at, entry in enumerate(entries))
    return section("Findings", tag("div.filters", boxes, search), cards)


def _filter_box(label: str, count: int) -> Html:
    box = tag("input", type="checkbox", id=f"show-{label}", checked=True)
    return tag(f"label.{label}", box, f"{label} {count}")


def _finding(entry: Entry, position: int, report: Report) -> Html:
    tags = [tag("span.tag", text) for text in finding_wording.tags(entry, report)]
    rows = finding_wording.details(entry, clients=report.for_clients)
    rows.append(("probes", ", ".join(entry.probes)))
    return tag(
        f"article.card.{entry.label}",
        tag("h3", pill(entry.label), tag("code", entry.finding.code), tags),
        tag("p.message", prose(entry.finding.message)),
        definitions(rows),
        _evidence(entry),
        id=f"finding-{position}",
        data_words=_search_words(entry),
    )


def _evidence(entry: Entry) -> list[Child]:
    """The offending place, the commands that reproduce it, and the whole exchange."""
    parts: list[Child] = []
    excerpt = entry.example.finding.excerpt
    if excerpt:
        parts.append(tag("pre", excerpt.before, tag("mark", excerpt.mark), excerpt.after))
    commands: list[Child] = [
        _command(reproduction.COMMAND_TITLES[name], command)
        for name, command in reproduction.commands(entry)
    ]
    parts.append(_folded("Reproduce", commands))
    if entry.example.request:
        parts.append(_folded("Request and reply", _exchange(entry.example.request, excerpt)))
    return parts


def _search_words(entry: Entry) -> str:
    """What the search field looks in."""
    finding = entry.finding
    harmed = [client for client, effect in entry.clients().items() if effect.outcome != "ok"]
    words = [finding.code, finding.message, finding.origin or ""]
    return " ".join(words + entry.paths + entry.probes + harmed)


def _folded(summary: str, parts: list[Child]) -> Child:
    if not parts:
        return None
    return tag("details", tag("summary", summary), parts)


def _command(title: str, command: str) -> Html:
    return tag(
        "div.command",
        tag("h4", title, tag("button", "Copy", type="button", hidden=True)),
        tag("pre", command),
    )


def _exchange(request: RequestRecord, excerpt: Excerpt | None = None) -> list[Child]:
    parts: list[Child] = []
    for label, text in reproduction.exchange(request):
        content = text if label == "request" else _marked(text, excerpt)
        parts += [tag("h4", label.capitalize()), tag("pre", content)]
    return parts


def _marked(text: str, excerpt: Excerpt | None) -> Child:
    if not excerpt:
        return text
    at = text.find(excerpt.before + excerpt.mark + excerpt.after)
    if at < 0:
        return text
    start = at + len(excerpt.before)
    return text[:start], tag("mark", excerpt.mark), text[start + len(excerpt.mark) :]


def _repairs(report: Report) -> Child:
    items = []
    for (code, message), probes in repairs(report).items():
        where = tag("span.quiet", f" ({', '.join(probes)})")
        items.append(tag("li", tag("code", code), " ", prose(message), where))
    return _list_section("Repaired by the gateway", items)


def _sentences(title: str, sentences: tuple[str, ...]) -> Child:
    return _list_section(title, [tag("li", prose(sentence)) for sentence in sentences])


def _list_section(title: str, items: list[Html]) -> Child:
    if not items:
        return None
    return section(title, tag("ul.card.padded", items))


def _streams(report: Report) -> Child:
    figures: dict[object, Html] = {}
    for result in report.results:
        for request in result.requests:
            # A request that serves several probes is drawn once.
            key = (request.name, request.timeline)
            if not request.timeline or key in figures:
                continue
            label = result.probe
            if len(result.requests) > 1:
                label += f": {request.name}"
            figures[key] = timeline(request, label)
    if not figures:
        return None
    legend = (
        "Events received over time. A live stream climbs like a ramp; "
        "a buffered one waits, then jumps."
    )
    return section("Streams", tag("p.quiet", legend), tag("div.card.streams", figures.values()))


def _probes(report: Report, entries: list[Entry]) -> Html:
    links: dict[str, list[Html]] = {}
    for at, entry in enumerate(entries):
        for probe in entry.probes:
            links.setdefault(probe, []).append(tag("a", entry.finding.code, href=f"#finding-{at}"))
    groups = []
    for name, results in by_area(report.results).items():
        counts = [f"{count} {status}" for status, count in tally(results).items() if count]
        about = tag("span.quiet", ", ".join(counts))
        status = pill(worst_status(results))
        rows = (_probe(result, links.get(result.probe, [])) for result in results)
        groups.append(tag("details.group", tag("summary", status, tag("b", name), about), rows))
    skipped = (
        tag("p.quiet", f"Skipped {', '.join(probes)}: {why}")
        for why, probes in skips(report).items()
    )
    total = tag("p.counts", wording.counts(report.results))
    return section("Probes", total, tag("div.card", groups), skipped)


def _probe(result: Result, links: list[Html]) -> Html:
    exchanges = [part for request in result.requests for part in _exchange(request)]
    return tag(
        "div.probe",
        tag(
            "p",
            tag(f"span.word.{result.status}", result.status),
            tag("b", result.probe),
            links,
            tag("span.quiet", result.reason or wording.metrics(result)),
        ),
        _folded("Requests and replies", exchanges),
    )
