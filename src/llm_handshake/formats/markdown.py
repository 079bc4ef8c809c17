"""The report as Markdown: a job summary, or with evidence a bug report that is ready to paste."""

from __future__ import annotations

from collections.abc import Iterable

from ..report.model import Report
from ..verdicts.folding import Entry, repairs, skips
from . import answer, wording
from .markup import block, bullets, code, escape, table
from .terminal import excerpt_lines, paragraphs

Blocks = list[list[str]]


def render(report: Report, verbose: bool = False) -> str:
    counts, *totals = wording.totals(report)
    capabilities = answer.table_of(report)
    next_step = block(report.next_command, "sh") if report.next_command else []
    return paragraphs(
        [
            [f"# llm-handshake: {code(wording.title(report.target))}"],
            [] if report.complete else [f"> **{escape(wording.incomplete(report))}**"],
            *_capabilities(capabilities),
            *section(wording.remarks_title(report), [_items(report.remarks)]),
            *section(wording.ADAPTATIONS, [_items(report.adaptations)]),
            *findings(report, capabilities),
            *section("Repaired by the gateway", [_repairs(report)]),
            *section("Clients", [_clients(report)]),
            ["## Probes"],
            [f"**{counts}**"],
            _items(totals),
            *_folded("Every probe", [_probes(report), _skips(report)], verbose),
            *environment(report, wording.provenance(report)),
            *section("Next", [next_step]),
        ]
    )


def _items(sentences: Iterable[str]) -> list[str]:
    return [f"- {escape(sentence)}" for sentence in sentences]


def _capabilities(one: answer.Table) -> Blocks:
    rows = [(line.verdict, ", ".join(line.names), line.condition) for line in one.lines]
    if not rows:
        return []
    return section(escape(one.title), [table([("Verdict", "Capability", "Condition"), *rows])])


def _repairs(report: Report) -> list[str]:
    return [
        f"- {code(name)}: {escape(message)} ({escape(', '.join(probes))})"
        for (name, message), probes in repairs(report).items()
    ]


def _skips(report: Report) -> list[str]:
    return bullets(
        (f"{len(probes)} skipped", f"{', '.join(probes)}: {why}")
        for why, probes in skips(report).items()
    )


def findings(report: Report, capabilities: answer.Table | None = None) -> Blocks:
    shown: dict[tuple[wording.Row, ...], str] = {}
    entries = answer.problems(report, capabilities)
    return section("Findings", [part for one in entries for part in _entry(one, report, shown)])


def environment(report: Report, provenance: list[wording.Row]) -> Blocks:
    endpoint = [("endpoint", wording.address(report.target)), *wording.facts(report), *provenance]
    return section(
        "Environment", [[f"- {escape(label)}: {code(text)}" for label, text in endpoint]]
    )


def section(heading: str, blocks: Blocks) -> Blocks:
    return [[f"## {heading}"], *blocks] if any(blocks) else []


def _folded(summary: str, blocks: Blocks, opened: bool) -> Blocks:
    start = "<details open>" if opened else "<details>"
    return [[f"{start}<summary>{summary}</summary>"], *blocks, ["</details>"]]


def _entry(entry: Entry, report: Report, shown: dict[tuple[wording.Row, ...], str]) -> Blocks:
    finding = entry.finding
    tags = "".join(f" ({tag})" for tag in wording.tags(entry, report))
    blocks = [
        [f"### {entry.label.capitalize()}: {code(finding.code)}{tags}"],
        bullets(
            [
                ("problem", finding.message),
                *wording.details(entry, clients=report.for_clients),
                ("probes", ", ".join(entry.probes)),
            ]
        ),
    ]
    excerpt = entry.example.finding.excerpt
    if excerpt:
        blocks.append(
            block("\n".join(excerpt_lines(excerpt.before, excerpt.mark, excerpt.after)), "text")
        )
    commands = wording.commands(entry)
    if commands:
        lines = [f"# {wording.COMMAND_TITLES[name]}\n{command}" for name, command in commands]
        blocks += _folded("Reproduce", [block("\n\n".join(lines), "sh")], entry.label != "note")
    request = entry.example.request
    messages = tuple(wording.exchange(request)) if request else ()
    if messages in shown:
        blocks.append([f"The request and reply are those shown for {code(shown[messages])}."])
    elif messages:
        shown[messages] = finding.code
        parts = [
            part
            for label, text in messages
            for part in ([f"{label.capitalize()}:"], block(text, "http"))
        ]
        blocks += _folded("Request and reply", parts, entry.label == "fail")
    return blocks


def _probes(report: Report) -> list[str]:
    rows = [
        (one.probe, one.status, wording.metrics(one), ", ".join(wording.codes(one)))
        for one in report.results
    ]
    return table([("Probe", "Status", "Time", "Findings"), *rows])


def _clients(report: Report) -> list[str]:
    rows = answer.client_rows(report)
    return table([("Client", "Verdict", "What does not simply work"), *rows]) if rows else []
