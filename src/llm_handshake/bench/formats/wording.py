"""The sentences and tables that every format of a bench report shares. They come back unescaped."""

from __future__ import annotations

from ...common.words import counted
from ...formats import wording
from ..figures import PERCENTILES, Bin, Figures, Spread, needed_for
from ..model import MEASURES, NO_OUTPUT, BenchReport

_TOKENS_A_CHUNK = 1.5  # above this, the time between chunks is clearly not the time between tokens


def ms(value: float | None) -> str:
    return "-" if value is None else f"{value:,.1f}"


def bounds(one: Bin) -> tuple[str, str]:
    return ms(one.low).removesuffix(".0"), ms(one.high).removesuffix(".0")


def headline(report: BenchReport, figures: Figures) -> str:
    timed = f"{figures.timed} of {counted(report.workload.requests, 'request')} timed"
    return f"{timed}, {counted(sum(figures.errors.values()), 'error')}"


def warnings(report: BenchReport, figures: Figures) -> list[str]:
    """What keeps the figures from meaning what was asked for."""
    lines = []
    if report.interrupted:
        lines.append(wording.INTERRUPTED)
    elif report.stopped:
        lines.append(f"Cut short: {report.stopped}.")
    if report.narrowed:
        lines.append(
            f"Concurrency was narrowed to {figures.mean_concurrency:.1f} on average, from the "
            f"{report.settings.concurrency} asked for: replies are slow against --timeout {report.settings.timeout:g}. "
            "Raise it to measure at full concurrency."
        )
    return lines


def latency_table(figures: Figures) -> list[tuple[str, ...]]:
    """The first row is the heading."""
    heading = ("ms", "min", *(f"p{percent}" for percent in PERCENTILES), "max", "observations")
    return [
        heading,
        *(_latency_row(label, figures.latency[name]) for name, label in MEASURES.items()),
    ]


def _latency_row(label: str, spread: Spread) -> tuple[str, ...]:
    cells = (
        ms(spread.at(percent)) + "*" * (spread.at(percent) != spread.judged(percent))
        for percent in PERCENTILES
    )
    return label, ms(spread.min), *cells, ms(spread.max), f"{spread.observations:,}"


def footnotes(report: BenchReport, figures: Figures) -> list[str]:
    short = {
        name
        for spread in figures.latency.values()
        if spread.observations
        for name in spread.too_few_for
    }
    needs = ", ".join(
        f"p{percent} needs {needed_for(percent)}"
        for percent in PERCENTILES
        if f"p{percent}" in short
    )
    lines = ["Percentiles are by nearest rank. The warm-up and errors are left out."]
    if needs:
        lines.append(f"* The sample is too small ({needs}), so this is only the maximum.")
    known = [sample for sample in report.samples if sample.output_tokens is not None]
    tokens, chunks = (
        sum(one.output_tokens or 0 for one in known),
        sum(len(one.gaps_ms) + 1 for one in known),
    )
    if tokens > chunks * _TOKENS_A_CHUNK > 0:
        lines.append(
            f"Time between tokens is between chunks, and there are {tokens / chunks:.1f} tokens to a chunk."
        )
    return lines


def summary(report: BenchReport, figures: Figures) -> list[wording.Row]:
    """Speed, errors and the concurrency that was reached. Nothing when no measured request came back."""
    if not report.samples:
        return []
    errors = (f"{kind} {count} of {len(report.samples)}" for kind, count in figures.errors.items())
    rows = [("output", _speed(report, figures)), ("errors", ", ".join(errors) or "none")]
    if NO_OUTPUT in figures.errors:
        rows.append(
            (
                "",
                f"{NO_OUTPUT}: no token was streamed; a reasoning model may need more --max-output-tokens",
            )
        )
    reached = f"{figures.peak_concurrency} at most and {figures.mean_concurrency:.1f} on average"
    return [*rows, ("in flight", f"{reached} (--concurrency {report.settings.concurrency})")]


def _speed(report: BenchReport, figures: Figures) -> str:
    each, overall = figures.tokens_per_second, figures.overall_tokens_per_second
    if each is not None and overall is not None:
        return f"{each:,.1f} tokens/s for the median request, {overall:,.1f} overall (from reported usage)"
    silent = sum(not sample.error and sample.output_tokens is None for sample in report.samples)
    return "tokens/s unknown" + (
        f": {silent} of {figures.timed} replies reported no usage" if silent else ""
    )


def totals(report: BenchReport) -> list[str]:
    sent = report.totals.requests
    traffic = f"{counted(sent, 'request')} ({min(sent, report.workload.warmup)} to warm up)"
    return [
        f"{traffic} in {wording.duration(report.totals.duration_ms)}",
        *wording.spending(report.totals),
    ]


def provenance(report: BenchReport) -> list[wording.Row]:
    settings, workload = report.settings, report.workload
    load = f"{counted(workload.requests, 'request')} at concurrency {settings.concurrency}, {wording.limits(settings)}"
    return [
        ("workload", load + ", with --extra-body" * bool(workload.extra_body_digest)),
        *wording.provenance(report),
    ]
