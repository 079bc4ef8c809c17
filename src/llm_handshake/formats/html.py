"""The report as one HTML page: the verdict and the clients, then findings, streams and probes."""

from __future__ import annotations

from collections import Counter

from ..common.words import counted
from ..report.model import Excerpt, Report, RequestRecord, Result
from ..verdicts.client_verdicts import client_verdicts
from ..verdicts.folding import Entry, fold, repairs, skips
from ..verdicts.scoring import by_area, score, tally, worst_status
from . import wording
from .page import Child, Html, definitions, grid, page, pill, prose, section, tag
from .timeline import timeline


def render(report: Report, verbose: bool = False) -> str:
    entries = fold(report.results)
    next_step = _command("Go further", report.next_command) if report.next_command else None
    return page(
        wording.title(report.target),
        _verdict(report, entries),
        _clients(report),
        findings(report, entries),
        _repairs(report),
        _adaptations(report),
        _streams(report),
        _probes(report, entries),
        section(
            "Run",
            tag(
                "div.card.padded",
                definitions(wording.facts(report) + wording.provenance(report)),
                next_step,
            ),
        ),
    )


def _verdict(report: Report, entries: list[Entry]) -> Html:
    tone, headline = _headline(report, entries)
    _, *totals = wording.totals(report)
    words = tag(
        "div",
        tag("p.brand", "llm-handshake"),
        tag("h1", headline),
        tag(
            "p.target",
            tag("b", report.target.name, " ") if report.target.name else None,
            wording.address(report.target),
        ),
        _bar(report),
        tag("p.counts", wording.incomplete(report)) if report.stopped else None,
        tag("p.counts", wording.counts(report.results)),
        (tag("p.quiet", line) for line in totals),
    )
    return tag(f"header.card.{tone}", _dial(report) if wording.is_scored(report) else None, words)


def _headline(report: Report, entries: list[Entry]) -> tuple[str, str]:
    counts = tally(report.results)
    verdicts = [client.verdict for client in client_verdicts(report).values()]
    probes = counted(len(report.results), "probe")
    if report.interrupted:
        return "warn", wording.INTERRUPTED
    if entries and entries[0].label == "setup":
        return "fail", f"Stopped: {entries[0].finding.message}"
    if report.stopped:
        return "fail", "The run stopped early"
    broken = verdicts.count("breaks")
    if broken:
        return "fail", f"Breaks {broken} of {len(verdicts)} clients"
    if counts["fail"]:
        return "fail", f"{counts['fail']} of {probes} failed"
    if counts["pass"] < len(report.results):
        return "warn", f"No failures; {counts['pass']} of {probes} passed"
    return "pass", f"{counts['pass']} of {probes} passed"


def _bar(report: Report) -> Html:
    parts, start = [], 0
    for status, count in tally(report.results).items():
        parts.append(tag(f"rect.{status}", x=start, width=count, height=1))
        start += count
    return tag(
        "svg.bar",
        parts,
        viewBox=f"0 0 {start or 1} 1",
        preserveAspectRatio="none",
        aria_hidden="true",
    )


def _dial(report: Report) -> Html:
    own = score(report)
    ring = {"cx": 50, "cy": 50, "r": 44, "pathLength": 100}
    return tag(
        f"svg.dial.{worst_status(report.results)}",
        tag("circle.track", **ring),
        tag(
            "circle.arc", stroke_dasharray=f"{own.value} 100", transform="rotate(-90 50 50)", **ring
        ),
        tag("text.value", str(own.value), x=50, y=54),
        tag("text.grade", f"grade {own.grade}", x=50, y=70),
        viewBox="0 0 100 100",
        role="img",
        aria_label=wording.score_line(own),
    )


def _clients(report: Report) -> Child:
    verdicts = client_verdicts(report)
    if not verdicts:
        return None
    heading = [(name, tag("small", report.client_versions.get(name, ""))) for name in verdicts]
    rows: list[list[Child]] = [
        [tag("b", "Verdict"), *(pill(client.verdict) for client in verdicts.values())]
    ]
    for area in by_area(report.results):
        cells = [client.features.get(area) for client in verdicts.values()]
        rows.append(
            [area, *(tag(f"span.word.{cell or 'skip'}", cell or "not judged") for cell in cells)]
        )
    legend = (
        "On the features probed. Unknown: a fault was not measured with that client, "
        "or some probes gave no answer."
    )
    return section(
        "Clients", tag("div.clients", grid(["", *heading], rows)), tag("p.quiet", legend)
    )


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
        definitions([*wording.details(entry), ("probes", ", ".join(entry.probes))]),
        tag("pre", excerpt.before, tag("mark", excerpt.mark), excerpt.after) if excerpt else None,
        tag("details", tag("summary", "Reproduce"), commands) if commands else None,
        tag("details", tag("summary", "Request and reply"), exchange) if exchange else None,
        id=f"finding-{position}",
        data_words=" ".join(
            [
                finding.code,
                finding.message,
                finding.origin or "",
                *entry.places,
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


def _adaptations(report: Report) -> Child:
    rows = [tag("li", prose(sentence)) for sentence in report.adaptations]
    return section(wording.ADAPTATIONS, tag("ul.card.padded", rows)) if rows else None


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
    areas, groups = score(report).features, []
    for name, results in by_area(report.results).items():
        own = areas[name]
        about = tag("span.quiet", f"{counted(own.probes, 'probe')}, score {own.value}")
        rows = (_probe(result, links.get(result.probe, [])) for result in results)
        groups.append(
            tag("details.feature", tag("summary", pill(own.status), tag("b", name), about), rows)
        )
    skipped = (
        tag("p.quiet", f"Skipped {', '.join(probes)}: {why}")
        for why, probes in skips(report).items()
    )
    return section("Probes", tag("div.card", groups), skipped)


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
