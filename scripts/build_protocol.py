#!/usr/bin/env python3
"""Rewrite the probe and rule tables at the end of PROTOCOL.md from their declarations."""

from __future__ import annotations

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "src"))

from llm_handshake.catalogue.registry import all_probes, all_topics  # noqa: E402
from llm_handshake.findings.rule import Rule  # noqa: E402
from llm_handshake.formats.markup import escape  # noqa: E402
from llm_handshake.probes.probe import Probe  # noqa: E402

PROTOCOL = ROOT / "PROTOCOL.md"
MARK = "<!-- Everything below is written by scripts/build_protocol.py. -->"


def probe_row(probe: Probe) -> str:
    groups = ", ".join(probe.groups + ("opt-in",) * probe.opt_in)
    return f"| `{probe.name}` | {groups} | {len(probe.steps)} | {escape(probe.summary)} |"


def rule_row(rule: Rule) -> str:
    source = f"<{rule.source}>" if rule.source.startswith("https://") else escape(rule.source)
    return f"| `{rule.code}` | {rule.severity} | {rule.cause} | {escape(rule.message)} | {source} |"


def build() -> str:
    lines = [PROTOCOL.read_text(encoding="utf-8").partition(MARK)[0] + MARK, "", "## Probes", ""]
    lines += ["| Probe | Groups | Own requests | What it shows |", "| --- | --- | --- | --- |"]
    lines += [*map(probe_row, all_probes()), "", "## Rules"]
    for topic in all_topics():
        lines += [
            "",
            f"### {topic.title}",
            "",
            "| Code | Severity | Cause | Meaning | Source |",
            "|" + " --- |" * 5,
        ]
        lines += map(rule_row, topic.rules)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PROTOCOL.write_text(build(), encoding="utf-8", newline="\n")
