"""A bench report as one HTML page."""

from __future__ import annotations

from ...common.words import counted
from ...formats.html import findings
from ...formats.html_answer import target_line
from ...formats.page import Child, Html, definitions, grid, page, section, tag
from ...formats.timeline import chart
from ...formats.wording import facts, title
from ...verdicts.folding import fold
from ...verdicts.scoring import worst_status
from ..figures import Figures, figures_of, histogram, observations
from ..model import MEASURES, BenchReport
from . import wording

_BINS = 20
_HEIGHT = 60


def render(report: BenchReport, verbose: bool = False) -> str:
    figures = figures_of(report.samples)
    run = facts(report) + wording.provenance(report)
    return page(
        title(report.target),
        _header(report, figures),
        _latency(report, figures) if figures.timed else None,
        findings(report, fold(report.results)),
        section("Run", tag("div.card.padded", definitions(run))),
    )


def _header(report: BenchReport, figures: Figures) -> Html:
    warnings = wording.warnings(report, figures)
    tone = worst_status(report.results)
    if tone != "fail" and (warnings or figures.errors):
        tone = "warn"
    words = tag(
        "div",
        tag("p.brand", "llm-handshake bench"),
        tag("h1", wording.headline(report, figures)),
        target_line(report.target),
        (tag("p.counts", line) for line in warnings),
        definitions(wording.summary(report, figures)),
        (tag("p.quiet", line) for line in wording.totals(report)),
    )
    return tag(f"header.card.{tone}", words)


def _latency(report: BenchReport, figures: Figures) -> Child:
    heading, *rows = wording.latency_table(figures)
    pictures = (
        _histogram(MEASURES[name], values)
        for name, values in observations(report.samples).items()
        if values
    )
    notes = (tag("p.quiet", note) for note in wording.footnotes(report, figures))
    return [
        section("Latency", grid(heading, rows), notes),
        section("Distribution", tag("div.card.streams", pictures)),
    ]


def _histogram(label: str, values: list[float]) -> Html:
    bins = histogram(values, _BINS)
    tallest = max(one.observations for one in bins)
    bars = []
    for at, one in enumerate(bins):
        if one.observations:
            top = _HEIGHT - max(_HEIGHT * one.observations / tallest, 1)
            outline = f"M{at + 0.1} {_HEIGHT}V{top:.1f}h.8V{_HEIGHT}Z"
            about = tag("title", f"{' to '.join(wording.bounds(one))} ms: {one.observations:,}")
            bars.append(tag("g", about, tag("path.area", d=outline), tag("path", d=outline)))
    caption = f"{counted(len(values), 'observation')}, {tallest:,} in the tallest bar"
    picture = tag(
        "svg",
        bars,
        tag("path.ticks", d=f"M0 {_HEIGHT}H{len(bins)}"),
        viewBox=f"0 0 {len(bins)} {_HEIGHT}",
        preserveAspectRatio="none",
        role="img",
        aria_label=f"Histogram of {label}: {caption}",
    )
    low, _ = wording.bounds(bins[0])
    _, high = wording.bounds(bins[-1])
    return chart(label, caption, picture, f"{low} ms", f"{high} ms")
