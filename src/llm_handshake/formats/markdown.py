"""The report as Markdown: a job summary, or with evidence a bug report that is ready to paste."""

from __future__ import annotations

from collections.abc import Iterable

from ..report.model import Report
from ..verdicts.folding import Entry, repairs, skips
from . import answer, finding_wording, reproduction, wording
from .markup import block, bullets, code, escape, excerpt_block, facts, table
from .terminal import paragraphs

Blocks = list[list[str]]
Shown = dict[tuple[wording.Row, ...], str]  # for each exchange so far, the code that it is under


def render(report: Report, verbose: bool = False) -> str:
    counts, *totals = wording.totals(report)
    capabilities = answer.table_of(report)
    next_step = block(report.next_command, "sh") if report.next_command else []
    return paragraphs(
        [
            [f"# llm-handshake: {code(wording.title(report.target))}"],
            [] if report.complete else [f"> **{escape(wording.incomplete(report))}**"],
            *_capabilities(capabilities),
            *_agents(report),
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


def _agents(report: Report) -> Blocks:
    blocks = []
    for sentence, lines in answer.agent_notes(report):
        blocks.append([escape(sentence)])
        if lines:
            blocks.append(block("\n".join(lines)))
    return blocks


def _capabilities(capabilities: answer.Table) -> Blocks:
    rows = [(line.verdict, ", ".join(line.names), line.condition) for line in capabilities.lines]
    if not rows:
        return []
    heading = ("Verdict", "Capability", "Condition")
    return section(escape(capabilities.title), [table([heading, *rows])])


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
    shown: Shown = {}
    blocks = []
    for entry in answer.problems(report, capabilities):
        blocks += _description(entry, report) + _commands(entry) + _exchange(entry, shown)
    return section("Findings", blocks)


def environment(report: Report, provenance: list[wording.Row]) -> Blocks:
    endpoint = [("endpoint", wording.address(report.target)), *wording.facts(report), *provenance]
    return section("Environment", [facts(endpoint)])


def section(heading: str, blocks: Blocks) -> Blocks:
    return [[f"## {heading}"], *blocks] if any(blocks) else []


def _folded(summary: str, blocks: Blocks, opened: bool) -> Blocks:
    start = "<details open>" if opened else "<details>"
    return [[f"{start}<summary>{summary}</summary>"], *blocks, ["</details>"]]


def _description(entry: Entry, report: Report) -> Blocks:
    tags = "".join(f" ({tag})" for tag in finding_wording.tags(entry, report))
    heading = f"### {entry.label.capitalize()}: {code(entry.finding.code)}{tags}"
    rows = [
        ("problem", entry.finding.message),
        *finding_wording.details(entry, clients=report.for_clients),
        ("probes", ", ".join(entry.probes)),
    ]
    blocks = [[heading], bullets(rows)]
    excerpt = entry.example.finding.excerpt
    if excerpt:
        blocks.append(excerpt_block(excerpt))
    return blocks


def _commands(entry: Entry) -> Blocks:
    script = "\n\n".join(reproduction.titled_commands(entry))
    if not script:
        return []
    return _folded("Reproduce", [block(script, "sh")], opened=entry.label != "note")


def _exchange(entry: Entry, shown: Shown) -> Blocks:
    request = entry.example.request
    messages = tuple(reproduction.exchange(request)) if request else ()
    if not messages:
        return []
    if messages in shown:
        return [[f"The request and reply are those shown for {code(shown[messages])}."]]
    shown[messages] = entry.finding.code
    blocks = []
    for label, text in messages:
        blocks += [[f"{label.capitalize()}:"], block(text, "http")]
    return _folded("Request and reply", blocks, opened=entry.label == "fail")


def _probes(report: Report) -> list[str]:
    rows = [
        (one.probe, one.status, wording.metrics(one), ", ".join(wording.codes(one)))
        for one in report.results
    ]
    return table([("Probe", "Status", "Time", "Findings"), *rows])


def _clients(report: Report) -> list[str]:
    rows = answer.client_rows(report)
    return table([("Client", "Verdict", "What does not simply work"), *rows]) if rows else []
