"""A bench report as Markdown."""

from __future__ import annotations

from ...formats.markdown import environment, findings, section
from ...formats.markup import block, bullets, code, escape, table
from ...formats.terminal import paragraphs
from ...formats.wording import title
from ..figures import figures_of
from ..model import BenchReport
from . import wording
from .text import histograms


def render(report: BenchReport, verbose: bool = False) -> str:
    figures = figures_of(report.samples)
    latency = [
        table(wording.latency_table(figures)),
        *([escape(note)] for note in wording.footnotes(report, figures)),
        block(paragraphs(histograms(report)).rstrip(), "text"),
    ]
    return paragraphs(
        [
            [f"# llm-handshake bench: {code(title(report.target))}"],
            *([f"> {escape(line)}"] for line in wording.warnings(report, figures)),
            [f"**{wording.headline(report, figures)}**"],
            [
                *bullets(wording.summary(report, figures)),
                *(f"- {escape(line)}" for line in wording.totals(report)),
            ],
            *section("Latency", latency if figures.timed else []),
            *findings(report),
            *environment(report, wording.provenance(report)),
        ]
    )
