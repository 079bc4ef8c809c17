"""The report as Markdown: a job summary, or with evidence a bug report that is ready to paste."""

from __future__ import annotations

from ..report.model import Report
from ..verdicts.client_verdicts import client_verdicts
from ..verdicts.folding import Entry, fold, repairs, skips
from ..verdicts.scoring import score
from . import wording
from .markup import block, bullets, code, escape, table
from .terminal import excerpt_lines, paragraphs

Blocks = list[list[str]]


def render(report: Report, verbose: bool = False) -> str:
    counts, *totals = wording.totals(report)
    skipped = [
        (f"{len(probes)} skipped", f"{', '.join(probes)}: {why}")
        for why, probes in skips(report).items()
    ]
    repaired = [
        f"- {code(name)}: {escape(text)} ({escape(', '.join(on))})"
        for (name, text), on in repairs(report).items()
    ]
    return paragraphs(
        [
            [f"# llm-handshake: {code(wording.title(report.target))}"],
            [] if report.complete else [f"> {escape(wording.incomplete(report))}"],
            [f"**{counts}**"],
            [f"- {escape(line)}" for line in totals],
            *findings(report),
            *section("Repaired by the gateway", [repaired]),
            *section(wording.ADAPTATIONS, [[f"- {escape(line)}" for line in report.adaptations]]),
            *section(
                "Probes",
                [
                    _areas(report),
                    *_folded("Every probe", [_probes(report)], verbose),
                    bullets(skipped),
                ],
            ),
            *environment(report, wording.provenance(report)),
            *section("Clients, on the features probed", [_clients(report)]),
            *section("Next", [block(report.next_command, "sh") if report.next_command else []]),
        ]
    )


def findings(report: Report) -> Blocks:
    shown: dict[tuple[wording.Row, ...], str] = {}
    return section(
        "Findings",
        [part for entry in fold(report.results) for part in _entry(entry, report, shown)],
    )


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
                *wording.details(entry),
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


def _areas(report: Report) -> list[str]:
    rows = [
        (name, own.status, str(own.value), str(own.probes))
        for name, own in score(report).features.items()
    ]
    return table([("Feature", "Status", "Score", "Probes"), *rows])


def _probes(report: Report) -> list[str]:
    rows = [
        (one.probe, one.status, wording.metrics(one), ", ".join(wording.codes(one)))
        for one in report.results
    ]
    return table([("Probe", "Status", "Time", "Findings"), *rows])


def _clients(report: Report) -> list[str]:
    rows = [
        (name, client.verdict, wording.verdict_line(client))
        for name, client in client_verdicts(report).items()
    ]
    return table([("Client", "Verdict", "Features"), *rows]) if rows else []
