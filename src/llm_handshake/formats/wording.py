"""What every format says of a run. It comes back unescaped; `backticks` mark code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ..common.words import counted
from ..report.model import (
    Report,
    Result,
    Settings,
    Target,
    Totals,
    Usage,
)
from ..verdicts.folding import LABELS, Entry
from ..verdicts.scoring import Score, judged, score, tally

Row = tuple[str, str]

INTERRUPTED = "Interrupted: these are the results so far."
LIMITS_NOT_TRIED = "Agent-sized requests were not tried: add limits to --probes"
ADAPTATIONS = "Adapted to this endpoint"


def duration(ms: float) -> str:
    return f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s"


def amount(cost: float) -> str:
    """Money in the user's currency, without an exponent."""
    return f"{cost:.8f}".rstrip("0").rstrip(".")


def counts(results: Iterable[Result]) -> str:
    return " / ".join(f"{count} {status}" for status, count in tally(results).items())


def incomplete(report: Report) -> str:
    """What every format says of a run that did not finish. Empty for one that did."""
    if report.interrupted:
        return INTERRUPTED
    if report.stopped:
        return f"Incomplete, so there is no grade: {report.stopped}."
    return ""


def is_scored(report: Report) -> bool:
    return report.complete and any(map(judged, report.results))


def runs_made(report: Report) -> str:
    """Empty without --repeat."""
    started = report.settings.repeat
    planned = report.planned_runs or started
    if started < planned:
        return f"{started} of {planned} runs"
    if started > 1:
        return f"{started} runs"
    return ""


def totals(report: Report, with_score: bool = True) -> list[str]:
    """The counts, and then the score, the traffic and the tokens."""
    lines = [counts(report.results)]
    if with_score and is_scored(report):
        lines.append(score_line(score(report)))
    return [*lines, _traffic(report), *spending(report.totals), *_measured_limits(report)]


def _is_about_limits(result: Result) -> bool:
    return result.area == "limits" or result.probe == "long-prompt"


def _measured_limits(report: Report) -> list[str]:
    """What the group `limits` measured. A run with rich probes and without it says so."""
    results = [result for result in report.results if _is_about_limits(result)]
    if not results and any(result.probe == "tool-schemas" for result in report.results):
        return [LIMITS_NOT_TRIED]
    found = [
        f"{value:.0f} {name.replace('_', ' ')}"
        for result in results
        for name, value in result.metrics.items()
        if not name.endswith("_ms")
    ]
    return [f"Limits: {'; '.join(found)}"] if found else []


def score_line(score: Score) -> str:
    line = f"Score {score.value}/100, grade {score.grade}"
    unjudged = []
    if score.skipped:
        unjudged.append(f"{score.skipped} skipped")
    if score.inconclusive:
        unjudged.append(f"{score.inconclusive} inconclusive")
    if unjudged:
        line += f" (leaves out {' and '.join(unjudged)})"
    return line


def remarks_title(report: Report) -> str:
    return "About the application's calls" if report.kind == "watch" else "About what was saved"


def _traffic(report: Report) -> str:
    totals = report.totals
    if report.kind == "inspect":
        return "Saved replies; nothing was sent"
    if report.kind == "watch":
        return f"{counted(totals.requests, 'call')} watched in {duration(totals.duration_ms)}"
    requests = ", ".join(filter(None, (runs_made(report), counted(totals.requests, "request"))))
    return f"{requests} ({totals.inference_requests} inference) in {duration(totals.duration_ms)}"


def spending(totals: Totals) -> list[str]:
    parts = []
    if totals.usage:
        parts.append(_tokens(totals.usage))
    if totals.usage_unknown:
        parts.append(f"unknown for {counted(totals.usage_unknown, 'request')}")
    if not parts:
        return []
    lines = [f"Tokens: {'; '.join(parts)}"]
    if totals.usage and totals.cost is not None:
        least = "at least " if totals.usage_unknown else ""
        lines.append(f"Cost: {least}{amount(totals.cost)} at your prices (an estimate, not a bill)")
    return lines


def _tokens(usage: Usage) -> str:
    text = f"{usage.input_tokens:,} in"
    if usage.cached_tokens:
        text += f" ({usage.cached_tokens:,} cached)"
    text += f", {usage.output_tokens:,} out"
    if usage.reasoning_tokens:
        text += f" ({usage.reasoning_tokens:,} reasoning)"
    return text


def title(target: Target) -> str:
    return target.name or address(target)


def address(target: Target) -> str:
    return " at ".join(filter(None, (target.model, target.origin))) or "saved replies"


def facts(report: Report, most_models: int | None = None) -> list[Row]:
    """What is known of the endpoint beyond its address."""
    target = report.target
    supplied = " ".join(filter(None, (target.name, target.server_version)))
    rows = [("supplied by the user", supplied), ("Server header", target.server_header)]
    if target.answered_model != target.model:
        rows.append(("answered as", target.answered_model))
    models = [(f"{kind} model", model) for kind, model in target.other_models.items()]
    if most_models is not None and len(models) > most_models:
        models = [("other models", str(len(models)))]
    rows += models
    if report.upstream:
        rows.append(("upstream", address(report.upstream)))
    return filled(rows)


def filled(rows: list[Row]) -> list[Row]:
    return [(label, text) for label, text in rows if text]


def limit_settings(settings: Settings) -> str:
    token_limit = f"{settings.token_limit_field} {settings.max_output_tokens}"
    return f"{token_limit}, timeout {settings.timeout:g} s"


def provenance(report: Report) -> list[Row]:
    """What someone needs in order to repeat the run."""
    version = report.tool_version or "(version unknown)"
    rows = [
        ("made", report.created),
        ("tool", f"llm-handshake {version}, suite {report.suite_version}"),
    ]
    if report.kind == "check":
        settings = report.settings
        parts = [limit_settings(settings), f"concurrency {settings.concurrency}", runs_made(report)]
        rows.append(("settings", ", ".join(filter(None, parts))))
    clients = [f"{client} {version}" for client, version in report.client_versions.items()]
    rows.append(("clients measured", ", ".join(clients)))
    rows.append(("fingerprint", report.target.fingerprint))
    return filled(rows)


def metrics(result: Result) -> str:
    """The probe's times, and whatever else it measured."""
    measured = result.metrics
    parts = []
    if "duration_ms" in measured:
        parts.append(duration(measured["duration_ms"]))
    if "first_delta_ms" in measured:
        parts.append(f"first delta {duration(measured['first_delta_ms'])}")
    for name, value in measured.items():
        if name == "calls":
            parts.append("1 call" if value == 1 else f"{value:,.0f} calls")
        elif not name.endswith("_ms"):
            parts.append(f"{name} {value:g}")
    return ", ".join(parts)


def codes(result: Result) -> list[str]:
    """Why a probe did not pass."""
    faults = [finding.code for finding in result.findings if finding.severity != "note"]
    return list(dict.fromkeys(faults))


def by_label(entries: Iterable[Entry]) -> str:
    """Such as "2 warn, 1 note"."""
    labels = Counter(entry.label for entry in entries)
    return ", ".join(f"{labels[label]} {label}" for label in LABELS if labels[label])


def labelled(label: str, lines: Iterable[str]) -> list[Row]:
    """Only the first line has the label."""
    rows = []
    for line in filter(None, lines):
        rows.append((label, line))
        label = ""
    return rows


def as_code(text: str) -> str:
    return f"`{text}`" if text else ""
