"""A bench report for a terminal."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...formats.terminal import PLAIN, Style, paragraphs
from ...formats.text import Page
from ..figures import figures_of, histogram, observations
from ..model import MEASURES, BenchReport
from . import wording

_BINS = 8
_BAR = 30  # columns


def render(report: BenchReport, verbose: bool = False, style: Style = PLAIN) -> str:
    page, figures = Page(report, verbose, style), figures_of(report.samples)
    notes = [
        line for note in wording.footnotes(report, figures) for line in style.hang("", 0, note)
    ]
    latency = [
        *_aligned(wording.latency_table(figures)),
        *(style.paint(line, "dim") for line in notes),
    ]
    summary = wording.summary(report, figures)
    warnings = [
        line for warning in wording.warnings(report, figures) for line in style.hang("", 0, warning)
    ]
    return paragraphs(
        [
            page.heading(),
            *histograms(report),
            latency if figures.timed else [],
            [
                line
                for label, text in summary
                for line in style.hang(style.paint(f"{label:<11}", "dim"), 11, text)
            ],
            *page.findings(),
            page.other_exchanges(),
            [style.paint(line, "warn") for line in warnings],
            [style.paint(wording.headline(report, figures), "bold"), *wording.totals(report)],
        ]
    )


def histograms(report: BenchReport) -> list[list[str]]:
    """A block of lines for each measure that has observations."""
    return [
        _histogram(MEASURES[name], values)
        for name, values in observations(report.samples).items()
        if values
    ]


def _histogram(label: str, values: list[float]) -> list[str]:
    bins = histogram(values, _BINS)
    tallest = max(one.observations for one in bins)
    rows = [("", " to ".join(wording.bounds(one)), f"{one.observations:,}") for one in bins]
    bars = (
        "#" * math.ceil(_BAR * one.observations / tallest) for one in bins
    )  # up, so that one outlier shows
    return [
        f"{label}, ms",
        *(f"{row}  {bar}".rstrip() for row, bar in zip(_aligned(rows), bars, strict=True)),
    ]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Names on the left, and numbers to the right of their columns."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
