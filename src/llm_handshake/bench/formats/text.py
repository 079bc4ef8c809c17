"""A bench report for a terminal."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...formats.terminal import PLAIN, Style, paragraphs
from ...formats.text import Page
from ..figures import Figures, figures_of, histogram, observations
from ..model import MEASURES, BenchReport
from . import wording

_BINS = 8
_BAR_WIDTH = 30  # columns
_LABEL_WIDTH = 11  # columns


def render(report: BenchReport, verbose: bool = False, style: Style = PLAIN) -> str:
    page = Page(report, verbose, style)
    figures = figures_of(report.samples)
    return paragraphs(
        [
            page.heading(),
            *histograms(report),
            _latency(report, figures, style),
            _summary(report, figures, style),
            *page.findings(),
            page.other_exchanges(),
            _wrapped(wording.warnings(report, figures), "warn", style),
            [style.paint(wording.headline(report, figures), "bold"), *wording.totals(report)],
        ]
    )


def _latency(report: BenchReport, figures: Figures, style: Style) -> list[str]:
    if not figures.timed:
        return []
    table = _aligned(wording.latency_table(figures))
    return table + _wrapped(wording.footnotes(report, figures), "dim", style)


def _summary(report: BenchReport, figures: Figures, style: Style) -> list[str]:
    lines = []
    for label, text in wording.summary(report, figures):
        lines += style.hang(style.paint(label.ljust(_LABEL_WIDTH), "dim"), _LABEL_WIDTH, text)
    return lines


def _wrapped(sentences: list[str], tone: str, style: Style) -> list[str]:
    return [style.paint(line, tone) for text in sentences for line in style.hang("", 0, text)]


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
    lines = [f"{label}, ms"]
    for row, one in zip(_aligned(rows), bins, strict=True):
        length = math.ceil(_BAR_WIDTH * one.observations / tallest)  # up, so that one outlier shows
        lines.append(f"{row}  {'#' * length}".rstrip())
    return lines


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Names on the left, and numbers to the right of their columns."""
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = []
    for name, *numbers in rows:
        cells = [number.rjust(width) for number, width in zip(numbers, widths, strict=True)]
        lines.append("  ".join([name.ljust(name_width), *cells]))
    return lines
