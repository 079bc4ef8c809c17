"""The rules and probes, described from their own declarations."""

from __future__ import annotations

from ..common.errors import unknown
from ..findings.rule import Rule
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
_LABEL_WIDTH = 10


def explain(name: str, style: Style) -> str:
    """A rule by its code, or a probe or group by its name."""
    members = by_name(all_probes())
    rule = all_rules().get(name.lower().replace("-", "_"))
    blocks = [_rule(rule, style)] if rule else []
    if name in members:
        blocks.append(_probes(members[name], style))
    if not blocks:
        raise unknown(
            "code, probe or group",
            name,
            [*all_rules(), *members],
            "llm-handshake explain lists them",
        )
    return paragraphs(blocks)


def overview(style: Style) -> str:
    blocks = [
        [
            style.paint(f"Rules: {topic.title}", "bold"),
            *style.table([(r.severity, r.code, r.message) for r in topic.rules], "  "),
        ]
        for topic in all_topics()
    ]
    known = all_probes()
    blocks.append([style.paint("Probes", "bold"), *_probes(list(known), style)])
    group_lines = [style.paint("Groups", "bold")]
    for group, members in groups(known).items():
        listed = (
            "every probe that is not opt-in"
            if group == "all"
            else ", ".join(probe.name for probe in members)
        )
        group_lines += style.hang(f"  {group:<14}", 16, listed)
    return paragraphs([*blocks, group_lines, ["For one of them: llm-handshake explain NAME"]])


def _rule(rule: Rule, style: Style) -> list[str]:
    rows = [("why", rule.why), ("bad", rule.bad), ("good", rule.good), ("fix", rule.fix)]
    for variant, cells in clients.for_code(rule.code):
        lines = client_lines(
            Entry([Sighting(Result("", "skip"), clients.with_cells(rule.at(), cells))])
        )
        rows += [("clients", line) for line in ([f"({variant})"] if variant else []) + lines]
    lines = [
        f"{style.paint(rule.code, 'bold')}  {style.paint(rule.severity, rule.severity)}, {CAUSES[rule.cause]}"
    ]
    lines += style.hang("  ", 2, rule.message)
    previous = ""
    for label, text in [*rows, ("source", rule.source)]:
        lines += style.hang(
            f"  {'' if label == previous else label}".ljust(_LABEL_WIDTH + 2),
            _LABEL_WIDTH + 2,
            text,
        )
        previous = label
    return lines


def _probes(members: list[Probe], style: Style) -> list[str]:
    return style.table(
        [(probe.name, probe.summary + " (opt-in)" * probe.opt_in) for probe in members], "  "
    )
