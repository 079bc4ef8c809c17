"""The rules and probes, described from their own declarations."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..common.errors import InputError, unknown
from ..config import MEDIA_KINDS, model_flag
from ..findings.rule import Rule, Topic
from ..formats.client_wording import client_lines
from ..formats.terminal import Style, paragraphs
from ..probes.probe import Probe
from ..report.model import AGENTS, Result
from ..verdicts import clients
from ..verdicts.folding import Entry, Sighting
from .group_summaries import GROUP_SUMMARIES
from .registry import agent_probes, all_probes, all_rules, all_topics
from .selection import by_name
from .symptoms import Fault, Match, matches, settling_command

CAUSES = {
    "server": "the server's fault",
    "rejected": "the server refuses it",
    "model": "inconclusive: the model's doing",
    "setup": "a matter of setup",
    "request": "the request's own fault",
}
_MOST_MATCHES = 3
_LABEL_WIDTH = 11


def explain(name: str, style: Style) -> str:
    """A rule by its code, or a probe or group by its name."""
    members = by_name([*all_probes(), *agent_probes([name])])
    rule = all_rules().get(name.lower().replace("-", "_"))
    blocks = []
    if rule:
        blocks.append(_rule(rule, style))
    if name in GROUP_SUMMARIES:
        blocks.append([f"{style.paint(name, 'bold')}: {GROUP_SUMMARIES[name]}"])
    if name in members:
        blocks.append(_probes(members[name], style))
    if not blocks:
        known = [*all_rules(), *members]
        raise unknown("code, probe or group", name, known, "llm-handshake explain lists them")
    return paragraphs(blocks)


def is_name(text: str) -> bool:
    """Whether it is meant as a code, a probe or a group, and not as a message."""
    is_exception = text.endswith("Error") or re.fullmatch(r"E[A-Z]+", text)
    return bool(re.fullmatch(r"[\w-]*", text)) and not is_exception


def explain_message(text: str, faults: Sequence[Fault], style: Style) -> str:
    """The rules behind an exception or a server's message. The text itself is never shown."""
    found = matches(text, faults)
    if not found:
        raise InputError(
            "no rule matches this text; to find the cause, run the application under "
            "llm-handshake watch --base-url URL -- COMMAND"
        )
    shown, rest = found[:_MOST_MATCHES], found[_MOST_MATCHES:]
    blocks = [[_title(found)], *(_match(match, style) for match in shown)]
    if rest:
        blocks.append(style.hang("", 0, f"Also: {', '.join(match.rule.code for match in rest)}"))
    command = settling_command(found, faults)
    blocks.append(["A text alone proves nothing. To settle it:", f"  {command}"])
    return paragraphs(blocks)


def _title(found: list[Match]) -> str:
    if len(found) == 1:
        return "This rule matches:"
    if found[0].score == found[1].score:
        return "Several faults can give such a text. It does not show which:"
    return "These rules match, the closest first:"


def _match(match: Match, style: Style) -> list[str]:
    rule = match.rule
    sections = {"matches": [match.basis], "why": [rule.why], "fix": [rule.fix]}
    if match.advice:
        sections = {"matches": [match.basis], "what to do": [match.advice]}
    elif rule.workaround:
        sections["workaround"] = [rule.workaround]
    return _described(rule, sections, style)


def overview(style: Style) -> str:
    probes = [*all_probes(), *agent_probes(AGENTS)]
    blocks = [_topic(topic, style) for topic in all_topics()]
    blocks.append([style.paint("Probes", "bold"), *_probes(probes, style)])
    blocks.append(_groups(style))
    blocks.append(
        [
            "For one of them: llm-handshake explain NAME",
            'For an error message: llm-handshake explain "TEXT"',
        ]
    )
    return paragraphs(blocks)


def _topic(topic: Topic, style: Style) -> list[str]:
    rows = [(rule.severity, rule.code, rule.message) for rule in topic.rules]
    return [style.paint(f"Rules: {topic.title}", "bold"), *style.table(rows, "  ")]


def _groups(style: Style) -> list[str]:
    return [style.paint("Groups", "bold"), *style.table(list(GROUP_SUMMARIES.items()), "  ")]


def _rule(rule: Rule, style: Style) -> list[str]:
    sections = {
        "why": [rule.why],
        "bad": [rule.bad],
        "good": [rule.good],
        "fix": [rule.fix],
        "workaround": [rule.workaround] if rule.workaround else [],
        "clients": _measured_clients(rule),
        "source": [rule.source],
    }
    return _described(rule, sections, style)


def _described(rule: Rule, sections: dict[str, list[str]], style: Style) -> list[str]:
    code = style.paint(rule.code, "bold")
    severity = style.paint(rule.severity, rule.severity)
    lines = [f"{code}  {severity}, {CAUSES[rule.cause]}", *style.hang("  ", 2, rule.message)]
    indent = _LABEL_WIDTH + 2
    for label, texts in sections.items():
        start = f"  {label}"
        for text in texts:
            lines += style.hang(start.ljust(indent), indent, text)
            start = ""
    return lines


def _measured_clients(rule: Rule) -> list[str]:
    """The lines that a report would show. They are written for a finding, so we make one up."""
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
    models = {step.model for step in probe.all_steps}
    remarks = [f"needs {model_flag(kind)}" for kind in MEDIA_KINDS if kind in models]
    if probe.opt_in:
        remarks.append("not in all")
    if not remarks:
        return probe.summary
    return f"{probe.summary} ({'; '.join(remarks)})"
