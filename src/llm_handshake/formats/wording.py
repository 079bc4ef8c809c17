"""The sentences that every format shares. They come back unescaped; `backticks` mark code."""

from __future__ import annotations

from collections.abc import Iterable

from ..common.words import counted
from ..report.model import (
    CLIENTS,
    Finding,
    Report,
    RequestRecord,
    Result,
    Settings,
    Target,
    Totals,
    Usage,
)
from ..verdicts.client_verdicts import ClientVerdict, client_verdicts
from ..verdicts.folding import Entry
from ..verdicts.harm import VERDICTS
from ..verdicts.scoring import Score, judged, score, tally

Row = tuple[str, str]

INTERRUPTED = "Interrupted: these are the results so far."
ADAPTATIONS = "Adapted to this endpoint"
COMMAND_TITLES = {"curl": "Send the request", "rerun": "Run this probe alone"}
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
    made = report.settings.repeat
    planned = report.planned_runs or made
    if made < planned:
        return f"{made} of {planned} runs"
    return f"{made} runs" if made > 1 else ""


def totals(report: Report) -> list[str]:
    """The counts, and then the score, the traffic and the tokens."""
    lines = [counts(report.results)]
    if is_scored(report):
        lines.append(score_line(score(report)))
    return [*lines, _traffic(report), *spending(report.totals)]


def score_line(score: Score) -> str:
    line = f"Score {score.value}/100, grade {score.grade}"
    unjudged = []
    if score.skipped:
        unjudged.append(f"{score.skipped} skipped")
    if score.inconclusive:
        unjudged.append(f"{score.inconclusive} inconclusive")
    if unjudged:
        line += f" (no points for {' and '.join(unjudged)})"
    return line


def _traffic(report: Report) -> str:
    totals = report.totals
    if report.kind == "inspect":
        return "Saved replies; nothing was sent"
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


def facts(report: Report) -> list[Row]:
    """What is known of the endpoint beyond its address."""
    target = report.target
    supplied = " ".join(filter(None, (target.name, target.server_version)))
    rows = [("supplied by the user", supplied), ("Server header", target.server_header)]
    if target.answered_model != target.model:
        rows.append(("answered as", target.answered_model))
    rows += [(f"{kind} model", model) for kind, model in target.other_models.items()]
    if report.upstream:
        rows.append(("upstream", address(report.upstream)))
    return _filled(rows)


def _filled(rows: list[Row]) -> list[Row]:
    return [(label, text) for label, text in rows if text]


def limits(settings: Settings) -> str:
    return (
        f"{settings.token_limit_field} {settings.max_output_tokens}, timeout {settings.timeout:g} s"
    )


def provenance(report: Report) -> list[Row]:
    """What someone needs in order to repeat the run."""
    version = report.tool_version or "(version unknown)"
    rows = [
        ("made", report.created),
        ("tool", f"llm-handshake {version}, suite {report.suite_version}"),
    ]
    if report.kind == "check":
        settings = report.settings
        parts = [limits(settings), f"concurrency {settings.concurrency}", runs_made(report)]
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
    return list(
        dict.fromkeys(finding.code for finding in result.findings if finding.severity != "note")
    )


def tags(entry: Entry, report: Report) -> list[str]:
    marks = []
    if report.settings.repeat > 1:
        runs = max(finding.runs for finding in entry.findings)
        marks.append(f"{runs} of {report.settings.repeat} {report.repeat_unit}")
    if entry.finding.cause == "rejected":
        marks.append("refused by the server")
    if entry.label == "inconclusive":
        marks.append("not held against the server")
    if entry.finding.ignored:
        marks.append("ignored")
    return marks


def details(entry: Entry, most: int | None = None) -> list[Row]:
    """Where, expected, seen, clients, origin and fix. An empty label continues the row above."""
    places = list(entry.places.values())
    if len(places) == 1:
        rows = [
            ("where", _place(places[0])),
            ("expected", places[0].expected),
            ("seen", places[0].seen),
        ]
    else:
        rows = _many_places(places, most)
    rows += [("clients", line) for line in client_lines(entry)]
    rows.append(("origin", _ORIGINS.get(entry.finding.origin or "", "")))
    rows += [("fix", hint) for hint in entry.hints]
    return _without_repeated_labels(_filled(rows))


def _without_repeated_labels(rows: list[Row]) -> list[Row]:
    shown = []
    previous = ""
    for label, text in rows:
        shown.append(("" if label == previous else label, text))
        previous = label
    return shown


def _many_places(places: list[Finding], most: int | None) -> list[Row]:
    """A row for each place. What all places expected, or all saw, is said once at the end."""
    shown = places
    if most is not None and len(places) > most + 1:
        shown = places[:most]
    same_expected = len({place.expected for place in places}) == 1
    same_seen = len({place.seen for place in places}) == 1
    rows = []
    for place in shown:
        own = []
        if place.expected and not same_expected:
            own.append(f"expected {place.expected}")
        if place.seen and not same_seen:
            own.append(f"seen {place.seen}")
        rows.append(("where", ": ".join(filter(None, (_place(place), "; ".join(own))))))
    if len(shown) < len(places):
        rows.append(("where", f"and {len(places) - len(shown)} more"))
    if same_expected:
        rows.append(("expected", places[0].expected))
    if same_seen:
        rows.append(("seen", places[0].seen))
    return rows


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
_DESCRIBED_ERRORS = ("its exception for", "on the second turn")


def client_lines(entry: Entry) -> list[str]:
    """What each client does on meeting the fault. Those that do the same share a line."""
    if all(finding.beyond_sdks for finding in entry.findings):
        return ["no SDK sends this request"]
    effects = entry.clients()
    alike: dict[tuple[str, str, str], list[str]] = {}
    for client, (outcome, error) in effects.items():
        if outcome != "ok":
            alike.setdefault((outcome, error, _client_limit(entry, client)), []).append(client)
    # "raises" sorts before "wrong".
    lines = [_harm_line(alike[harm], *harm) for harm in sorted(alike, key=lambda harm: harm[0])]
    if entry.any_client:
        all_named = sum(map(len, alike.values())) == len(CLIENTS)
        if not all_named and entry.finding.cause != "setup":
            lines.append("affects every client")
    elif effects:
        unharmed = [client for client, (outcome, _) in effects.items() if outcome == "ok"]
        unknown = [client for client in CLIENTS if client not in effects]
        rest = (("unharmed", unharmed), ("unknown", unknown))
        lines.append("; ".join(f"{word}: {', '.join(names)}" for word, names in rest if names))
    return list(filter(None, lines))


def _client_limit(entry: Entry, client: str) -> str:
    """A limit says that plain calls work, so every finding must have left them unharmed."""
    limits = [
        finding.client_limits.get(client, "")
        for finding in entry.findings
        if finding.clients.get(client) != "ok" and not finding.beyond_sdks
    ]
    # The longest one names every helper that the others do.
    return max(limits, key=len) if all(limits) and not entry.any_client else ""


def _harm_line(clients: list[str], outcome: str, error: str, limit: str) -> str:
    who = ", ".join(clients)
    if outcome == "wrong":
        line = f"with {who}, {error or 'the application gets wrong data'}"
    else:
        verb = "throws" if len(clients) == 1 else "throw"
        is_quoted = error and not error.startswith(_DESCRIBED_ERRORS)
        what = f"`{error}`" if is_quoted else error
        line = f"{who} {verb} {what}".rstrip()
    return f"{line} (works, but {limit})" if limit else line


def verdict_line(client: ClientVerdict, brief: bool = False) -> str:
    """The areas behind a client's verdict, and then the others, which `brief` only counts."""
    if brief and client.verdict == "works":
        return f"on {counted(len(client.features), 'feature')}"
    parts = [", ".join(client.areas_with(client.verdict))]
    for verdict in VERDICTS:
        areas = client.areas_with(verdict)
        if verdict == client.verdict or not areas:
            continue
        if brief:
            parts.append(f"{verdict} on {len(areas)}")
        else:
            parts.append(f"{verdict}: {', '.join(areas)}")
    return "; ".join(parts)


def verdict_lines(report: Report) -> list[str]:
    return [
        f"{name} {client.verdict}: {verdict_line(client)}"
        for name, client in client_verdicts(report).items()
    ]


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
    """The commands that reproduce a finding."""
    request = entry.example.request
    curl = ""
    if request and request.curl:
        curl = request.curl
        if request.template:
            curl = f"# Fill in the <placeholders> from the earlier reply.\n{curl}"
    return _filled([("curl", curl), ("rerun", entry.example.result.rerun)])
