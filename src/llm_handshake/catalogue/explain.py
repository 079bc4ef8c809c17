"""The rules and probes, described from their own declarations."""

from __future__ import annotations

from ..common.errors import unknown
from ..findings.rule import Rule, Topic
from ..formats.terminal import Style, paragraphs
from ..formats.wording import client_lines
from ..probes.probe import Probe
from ..report.model import Result
from ..verdicts import clients
from ..verdicts.folding import Entry, Sighting
from .registry import all_probes, all_rules, all_topics
from .selection import by_name, groups

CAUSES = {
    "server": "the server's fault",
    "rejected": "the server refuses it",
    "model": "inconclusive: the model's doing",
    "setup": "a matter of setup",
}
_LABEL_WIDTH = 11


def explain(name: str, style: Style) -> str:
    """A rule by its code, or a probe or group by its name."""
    members = by_name(all_probes())
    rule = all_rules().get(name.lower().replace("-", "_"))
    blocks = []
    if rule:
        blocks.append(_rule(rule, style))
    if name in members:
        blocks.append(_probes(members[name], style))
    if not blocks:
        known = [*all_rules(), *members]
        raise unknown("code, probe or group", name, known, "llm-handshake explain lists them")
    return paragraphs(blocks)


def overview(style: Style) -> str:
    blocks = [_topic(topic, style) for topic in all_topics()]
    blocks.append([style.paint("Probes", "bold"), *_probes(list(all_probes()), style)])
    blocks.append(_groups(style))
    blocks.append(["For one of them: llm-handshake explain NAME"])
    return paragraphs(blocks)


def _topic(topic: Topic, style: Style) -> list[str]:
    rows = [(rule.severity, rule.code, rule.message) for rule in topic.rules]
    return [style.paint(f"Rules: {topic.title}", "bold"), *style.table(rows, "  ")]


def _groups(style: Style) -> list[str]:
    lines = [style.paint("Groups", "bold")]
    for group, members in groups(all_probes()).items():
        listed = ", ".join(probe.name for probe in members)
        if group == "all":
            listed = "every probe that is not opt-in"
        lines += style.hang(f"  {group:<14}", 16, listed)
    return lines


def _rule(rule: Rule, style: Style) -> list[str]:
    code = style.paint(rule.code, "bold")
    severity = style.paint(rule.severity, rule.severity)
    lines = [f"{code}  {severity}, {CAUSES[rule.cause]}", *style.hang("  ", 2, rule.message)]
    sections = {
        "why": [rule.why],
        "bad": [rule.bad],
        "good": [rule.good],
        "fix": [rule.fix],
        "workaround": [rule.workaround] if rule.workaround else [],
        "clients": _measured_clients(rule),
        "source": [rule.source],
    }
    indent = _LABEL_WIDTH + 2
    for label, texts in sections.items():
        start = f"  {label}"
        for text in texts:
            lines += style.hang(start.ljust(indent), indent, text)
            start = ""
    return lines


def _measured_clients(rule: Rule) -> list[str]:
    lines = []
    for variant, cells in clients.for_code(rule.code):
        if variant:
            lines.append(f"({variant})")
        sighting = Sighting(Result("", "skip"), clients.with_cells(rule.at(), cells))
        lines += client_lines(Entry([sighting]))
    return lines


def _probes(members: list[Probe], style: Style) -> list[str]:
    return style.table([(probe.name, _summary(probe)) for probe in members], "  ")


def _summary(probe: Probe) -> str:
    return f"{probe.summary} (opt-in)" if probe.opt_in else probe.summary
