"""The sentences and tables that every format of a bench report shares. None is escaped yet."""

from __future__ import annotations

from ...common.words import counted
from ...formats import wording
from ..figures import PERCENTILES, Bin, Figures, Spread, needed_for
from ..model import DEFAULT_API, MEASURES, NO_OUTPUT, BenchReport

_TOKENS_A_CHUNK = 1.5  # above this, the time between chunks is clearly not the time between tokens


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.1f}"


def bounds(one: Bin) -> tuple[str, str]:
    return number(one.low).removesuffix(".0"), number(one.high).removesuffix(".0")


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
            f"{report.settings.concurrency} asked for: "
            f"replies are slow against --timeout {report.settings.timeout:g}. "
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
    cells = []
    for percent in PERCENTILES:
        cell = number(spread.at(percent))
        if spread.at(percent) != spread.judged(percent):
            cell += "*"  # the sample is too small; see `footnotes`
        cells.append(cell)
    return label, number(spread.min), *cells, number(spread.max), f"{spread.observations:,}"


def footnotes(report: BenchReport, figures: Figures) -> list[str]:
    lines = ["Percentiles are by nearest rank. The warm-up and errors are left out."]
    needs = ", ".join(
        f"p{percent} needs {needed_for(percent)}"
        for percent in PERCENTILES
        if _has_too_few_for(figures, percent)
    )
    if needs:
        lines.append(f"* The sample is too small ({needs}), so this is only the maximum.")
    with_usage = [sample for sample in report.samples if sample.output_tokens is not None]
    tokens = sum(sample.output_tokens or 0 for sample in with_usage)
    chunks = sum(len(sample.gaps_ms) + 1 for sample in with_usage)
    if chunks and tokens > chunks * _TOKENS_A_CHUNK:
        lines.append(
            "Time between tokens is between chunks, "
            f"and there are {tokens / chunks:.1f} tokens to a chunk."
        )
    return lines


def _has_too_few_for(figures: Figures, percent: int) -> bool:
    spreads = [spread for spread in figures.latency.values() if spread.observations]
    return any(spread.judged(percent) is None for spread in spreads)


def summary(report: BenchReport, figures: Figures) -> list[wording.Row]:
    """Speed, errors and the concurrency reached. Empty when no measured request came back."""
    if not report.samples:
        return []
    errors = (f"{kind} {count} of {len(report.samples)}" for kind, count in figures.errors.items())
    rows = [("output", _speed(report, figures)), ("errors", ", ".join(errors) or "none")]
    if NO_OUTPUT in figures.errors:
        advice = "a reasoning model may need more --max-output-tokens"
        rows.append(("", f"{NO_OUTPUT}: no token was streamed; {advice}"))
    reached = f"{figures.peak_concurrency} at most and {figures.mean_concurrency:.1f} on average"
    return [*rows, ("in flight", f"{reached} (--concurrency {report.settings.concurrency})")]


def _speed(report: BenchReport, figures: Figures) -> str:
    median, overall = figures.tokens_per_second, figures.overall_tokens_per_second
    if median is not None and overall is not None:
        return (
            f"{median:,.1f} tokens/s for the median request, "
            f"{overall:,.1f} overall (from reported usage)"
        )
    no_usage = sum(not sample.error and sample.output_tokens is None for sample in report.samples)
    if no_usage:
        return f"tokens/s unknown: {no_usage} of {figures.timed} replies reported no usage"
    return "tokens/s unknown"


def totals(report: BenchReport) -> list[str]:
    sent = report.totals.requests
    traffic = f"{counted(sent, 'request')} ({min(sent, report.workload.warmup)} to warm up)"
    return [
        f"{traffic} in {wording.duration(report.totals.duration_ms)}",
        *wording.spending(report.totals),
    ]


def provenance(report: BenchReport) -> list[wording.Row]:
    settings, workload = report.settings, report.workload
    parts = [
        f"{counted(workload.requests, 'request')} at concurrency {settings.concurrency}",
        wording.limit_settings(settings),
    ]
    if workload.api != DEFAULT_API:
        parts.append(f"with --api {workload.api}")
    if workload.extra_body_digest:
        parts.append("with --extra-body")
    return [("workload", ", ".join(parts)), *wording.provenance(report)]
