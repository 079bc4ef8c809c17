"""The sentences that every format shares. They come back unescaped; `backticks` mark code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..common.words import counted, listed
from ..report.model import (
    SAVED_REQUEST,
    YOUR_REQUEST,
    YOUR_TEXT,
    Finding,
    Report,
    RequestRecord,
    Result,
    Settings,
    Target,
    Totals,
    Usage,
)
from ..verdicts.families import family_of
from ..verdicts.folding import LABELS, Case, Entry
from ..verdicts.scoring import Score, judged, score, tally

Row = tuple[str, str]

INTERRUPTED = "Interrupted: these are the results so far."
LIMITS_NOT_TRIED = "Agent-sized requests were not tried: add limits to --probes"
ADAPTATIONS = "Adapted to this endpoint"
COMMAND_TITLES = {
    "curl": "Send the request",
    "compare": "Compare with this request",
    "rerun": "Run this probe alone",
}
_ORIGINS = {
    "gateway": "gateway (the upstream does not do this)",
    "upstream": "upstream (the gateway passes it on)",
}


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
    return _filled(rows)


def _filled(rows: list[Row]) -> list[Row]:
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
    return _filled(rows)


def metrics(result: Result) -> str:
    """The probe's times, and whatever else it measured."""
    measured = result.metrics
    parts = []
    if "duration_ms" in measured:
        parts.append(duration(measured["duration_ms"]))
    if "first_delta_ms" in measured:
        parts.append(f"first delta {duration(measured['first_delta_ms'])}")
    parts += [f"{name} {value:g}" for name, value in measured.items() if not name.endswith("_ms")]
    return ", ".join(parts)


def codes(result: Result) -> list[str]:
    """Why a probe did not pass."""
    faults = [finding.code for finding in result.findings if finding.severity != "note"]
    return list(dict.fromkeys(faults))


def by_label(entries: Iterable[Entry]) -> str:
    """Such as "2 warn, 1 note"."""
    labels = Counter(entry.label for entry in entries)
    return ", ".join(f"{labels[label]} {label}" for label in LABELS if labels[label])


def tags(entry: Entry, report: Report, brief: bool = False) -> list[str]:
    marks = []
    if report.settings.repeat > 1:
        runs = max(finding.runs for finding in entry.findings)
        marks.append(f"{runs} of {report.settings.repeat} {report.repeat_unit}")
    if entry.finding.cause == "rejected" and not brief:
        marks.append("refused by the server")
    if entry.label == "inconclusive" and not brief:
        marks.append("not held against the server")
    if entry.finding.ignored:
        marks.append("ignored")
    return marks


def details(entry: Entry, most: int | None = None, clients: Sequence[str] = ()) -> list[Row]:
    """The rows under a finding's message. An empty label continues the row above."""
    rows = _case_rows(entry.cases, most)
    effects = client_lines(entry, clients)
    if most is not None and len(effects) > most and _every_client_throws_on_refusal(entry):
        effects = ["every client throws its exception for that status"]
    rows += labelled("clients", effects)
    rows.append(("origin", _ORIGINS.get(entry.finding.origin or "", "")))
    rows += labelled("workaround", entry.workarounds[:most])
    rows += labelled("fix", entry.hints[:most])
    return _filled(rows)


def _every_client_throws_on_refusal(entry: Entry) -> bool:
    throwing = {name for name, effect in entry.clients().items() if effect.outcome == "raises"}
    return entry.finding.cause == "rejected" and throwing.issuperset(family_of(throwing))


def labelled(label: str, lines: Iterable[str]) -> list[Row]:
    """Only the first line has the label."""
    rows = []
    for line in filter(None, lines):
        rows.append((label, line))
        label = ""
    return rows


def _case_rows(cases: list[Case], most: int | None) -> list[Row]:
    """A row for each case. What all cases expected, or all saw, is said once at the end."""
    first = cases[0].finding
    shown = cases
    if most is not None and len(cases) > most + 1:
        shown = cases[:most]
    same_expected = all(case.finding.expected == first.expected for case in cases)
    same_seen = all(case.finding.seen == first.seen for case in cases)
    # Cases at one place are told apart by their probes.
    by_probe = len(cases) > 1 and all(case.finding.path == first.path for case in cases)
    lines = []
    for case in shown:
        name = listed(case.probes, 1) if by_probe else _place(case.finding)
        lines.append(_case_line(name, case.finding, not same_expected, not same_seen))
    if len(shown) < len(cases):
        lines.append(f"and {len(cases) - len(shown)} more")
    if by_probe:
        rows = [("where", _as_code(first.path)), *labelled("cases", lines)]
    else:
        rows = labelled("where", lines)
    if same_expected:
        rows.append(("expected", first.expected))
    if same_seen:
        rows.append(("seen", first.seen))
    return rows


def _as_code(text: str) -> str:
    return f"`{text}`" if text else ""


def other_case(case: Case, beside: Finding) -> str:
    """A case on one line, without what it shares with the finding that is shown in full."""
    finding = case.finding
    name = listed(case.probes, 1)
    if finding.path != beside.path:
        name = f"{_place(finding)} in {name}".lstrip()
    return _case_line(name, finding, finding.expected != beside.expected, seen=True)


def _case_line(name: str, finding: Finding, expected: bool, seen: bool) -> str:
    parts = []
    if expected and finding.expected:
        parts.append(f"expected {finding.expected}")
    if seen and finding.seen:
        parts.append(f"seen {finding.seen}")
    return ": ".join(filter(None, (name, "; ".join(parts))))


def _place(finding: Finding) -> str:
    parts = []
    if finding.path:
        parts.append(f"`{finding.path}`")
    if finding.event is not None:
        parts.append(f"event {finding.event}")
    if finding.occurrences > 1:
        parts.append(f"{finding.occurrences:,} times")
    return ", ".join(parts)


# How the measured table starts a text that describes an exception and does not quote it.
_DESCRIBED_ERRORS = ("the exception for", "on the second turn")


class _Harm(NamedTuple):
    outcome: str  # "raises" or "wrong"
    error: str
    limit: str  # see Finding.client_limits


def client_lines(entry: Entry, only: Sequence[str] = ()) -> list[str]:
    """What each client does on meeting the fault. Those that do the same share a line."""
    if all(finding.beyond_sdks for finding in entry.findings):
        return ["no SDK sends this request"]
    family = family_of(entry.clients())
    wanted = [name for name in only if name in family] if only else family
    effects = entry.clients()
    if only:
        effects = {client: effect for client, effect in effects.items() if client in only}
    alike: dict[_Harm, list[str]] = {}
    unharmed = []
    for client, (outcome, error) in effects.items():
        if outcome == "ok":
            unharmed.append(client)
        else:
            harm = _Harm(outcome, error, _client_limit(entry, client))
            alike.setdefault(harm, []).append(client)
    worst_first = sorted(alike, key=lambda harm: harm.outcome != "raises")
    lines = [_harm_line(alike[harm], harm) for harm in worst_first]
    if entry.any_client:
        all_named = len(effects) - len(unharmed) == len(wanted)
        if not all_named and entry.finding.cause != "setup":
            lines.append("affects every client")
    elif effects:
        unknown = [client for client in wanted if client not in effects]
        lines.append(_other_clients(unharmed, unknown))
    return list(filter(None, lines))


def _other_clients(unharmed: list[str], unknown: list[str]) -> str:
    parts = []
    if unharmed:
        parts.append(f"unharmed: {', '.join(unharmed)}")
    if unknown:
        parts.append(f"unknown: {', '.join(unknown)}")
    return "; ".join(parts)


def _client_limit(entry: Entry, client: str) -> str:
    """A limit says that plain calls work, so every finding must have left them unharmed."""
    limits = [
        finding.client_limits.get(client, "")
        for finding in entry.findings
        if finding.clients.get(client) != "ok" and not finding.beyond_sdks
    ]
    if entry.any_client or not all(limits):
        return ""
    return max(limits, key=len, default="")  # the longest names every helper that the others do


def _harm_line(clients: list[str], harm: _Harm) -> str:
    who = ", ".join(clients)
    if harm.outcome == "wrong":
        line = f"with {who}, {harm.error or 'the application gets wrong data'}"
    else:
        verb = "throws" if len(clients) == 1 else "throw"
        error = harm.error
        if not error.startswith(_DESCRIBED_ERRORS):
            error = _as_code(error)
        line = f"{who} {verb} {error}".rstrip()
    if harm.limit:
        line += f" (works, but {harm.limit})"
    return line


def exchange(request: RequestRecord) -> list[Row]:
    """The request and the reply as HTTP messages; nothing without evidence."""
    evidence = request.evidence
    if not evidence:
        return []
    request_line = f"{request.method} {request.route}"
    status_line = "(no status)" if request.status is None else f"HTTP {request.status}"
    reply_label = "reply (shortened)" if evidence.truncated else "reply"
    return [
        ("request", _message(request_line, evidence.request_headers, evidence.request_body)),
        (reply_label, _message(status_line, evidence.headers, evidence.body)),
    ]


def _message(start: str, headers: dict[str, str], body: str) -> str:
    head = "\n".join([start, *(f"{name}: {value}" for name, value in headers.items())])
    return f"{head}\n\n{body}".rstrip("\n")


def commands(entry: Entry) -> list[Row]:
    """The commands that reproduce a finding, by their names in COMMAND_TITLES."""
    example = entry.example
    return _filled(
        [
            ("curl", _curl(example.request)),
            ("compare", _curl(example.compared_with)),
            ("rerun", example.result.rerun),
        ]
    )


def titled_commands(entry: Entry) -> list[str]:
    """Each of `commands` under a shell comment that says what it is for."""
    return [f"# {COMMAND_TITLES[name]}\n{command}" for name, command in commands(entry)]


def _curl(request: RequestRecord | None) -> str:
    if request is None:
        return ""
    if not (request.curl and request.template):
        return request.curl
    comment = "Fill in the <placeholders> from the earlier reply."
    if any(mark in request.curl for mark in (YOUR_REQUEST, YOUR_TEXT, SAVED_REQUEST)):
        comment = "Your own text is left out: fill in the <placeholders>, or run with --evidence."
    return f"# {comment}\n{request.curl}"
