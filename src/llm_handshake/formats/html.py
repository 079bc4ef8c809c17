"""The report as one HTML page: the capabilities, then findings, clients, streams and probes."""

from __future__ import annotations

from collections import Counter

from ..report.model import Excerpt, Report, RequestRecord, Result
from ..verdicts.folding import Entry, repairs, skips
from ..verdicts.scoring import by_area, tally, worst_status
from . import answer, html_answer, wording
from .page import Child, Html, definitions, page, pill, prose, section, tag
from .timeline import timeline


def render(report: Report, verbose: bool = False) -> str:
    table = answer.table_of(report)
    entries = answer.problems(report, table)
    return page(
        wording.title(report.target),
        html_answer.header(report, table, entries),
        html_answer.capabilities(table, entries),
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
    boxes = (
        tag(
            f"label.{label}",
            tag("input", type="checkbox", id=f"show-{label}", checked=True),
            f"{label} {count}",
        )
        for label, count in Counter(entry.label for entry in entries).items()
    )
    search = tag(
        "input",
        type="search",
        placeholder="Code, probe or client",
        aria_label="Filter findings",
        hidden=True,
    )
    cards = (_finding(entry, at, report) for at, entry in enumerate(entries))
    return section("Findings", tag("div.filters", boxes, search), cards)


def _finding(entry: Entry, position: int, report: Report) -> Html:
    finding, request = entry.finding, entry.example.request
    excerpt = entry.example.finding.excerpt
    commands = [
        _command(wording.COMMAND_TITLES[name], command) for name, command in wording.commands(entry)
    ]
    exchange = _exchange(request, excerpt) if request else []
    harmed = [client for client, effect in entry.clients().items() if effect.outcome != "ok"]
    return tag(
        f"article.card.{entry.label}",
        tag(
            "h3",
            pill(entry.label),
            tag("code", finding.code),
            (tag("span.tag", t) for t in wording.tags(entry, report)),
        ),
        tag("p.message", prose(finding.message)),
        definitions(
            [
                *wording.details(entry, clients=report.for_clients),
                ("probes", ", ".join(entry.probes)),
            ]
        ),
        tag("pre", excerpt.before, tag("mark", excerpt.mark), excerpt.after) if excerpt else None,
        tag("details", tag("summary", "Reproduce"), commands) if commands else None,
        tag("details", tag("summary", "Request and reply"), exchange) if exchange else None,
        id=f"finding-{position}",
        data_words=" ".join(
            [
                finding.code,
                finding.message,
                finding.origin or "",
                *entry.paths,
                *entry.probes,
                *harmed,
            ]
        ),
    )


def _command(title: str, command: str) -> Html:
    return tag(
        "div.command",
        tag("h4", title, tag("button", "Copy", type="button", hidden=True)),
        tag("pre", command),
    )


def _exchange(request: RequestRecord, excerpt: Excerpt | None = None) -> list[Child]:
    return [
        (
            tag("h4", label.capitalize()),
            tag("pre", _marked(text, excerpt if label != "request" else None)),
        )
        for label, text in wording.exchange(request)
    ]


def _marked(text: str, excerpt: Excerpt | None) -> Child:
    if not excerpt:
        return text
    at = text.find(excerpt.before + excerpt.mark + excerpt.after)
    if at < 0:
        return text
    start = at + len(excerpt.before)
    return text[:start], tag("mark", excerpt.mark), text[start + len(excerpt.mark) :]


def _repairs(report: Report) -> Child:
    rows = [
        tag(
            "li",
            tag("code", code),
            " ",
            prose(message),
            tag("span.quiet", f" ({', '.join(probes)})"),
        )
        for (code, message), probes in repairs(report).items()
    ]
    return section("Repaired by the gateway", tag("ul.card.padded", rows)) if rows else None


def _sentences(title: str, sentences: tuple[str, ...]) -> Child:
    rows = [tag("li", prose(sentence)) for sentence in sentences]
    return section(title, tag("ul.card.padded", rows)) if rows else None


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
        tag("details", tag("summary", "Requests and replies"), exchanges) if exchanges else None,
    )
