"""The sentences that every format shares. They come back unescaped; `backticks` mark code."""

from __future__ import annotations

from collections.abc import Iterable

from ..common.words import counted
from ..report.model import CLIENTS, Finding, Report, RequestRecord, Result, Settings, Target, Totals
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
    scored = score_line(score(report)) if is_scored(report) else ""
    return [
        counts(report.results),
        *filter(None, (scored, _traffic(report))),
        *spending(report.totals),
    ]


def score_line(score: Score) -> str:
    idle = [
        f"{count} {why}"
        for why, count in (("skipped", score.skipped), ("inconclusive", score.inconclusive))
        if count
    ]
    return f"Score {score.value}/100, grade {score.grade}" + (
        f" ({' and '.join(idle)} earned nothing)" if idle else ""
    )


def _traffic(report: Report) -> str:
    totals = report.totals
    if report.kind == "inspect":
        return "Saved replies; nothing was sent"
    requests = ", ".join(filter(None, (runs_made(report), counted(totals.requests, "request"))))
    return f"{requests} ({totals.inference_requests} inference) in {duration(totals.duration_ms)}"


def spending(totals: Totals) -> list[str]:
    parts = []
    if usage := totals.usage:
        cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
        reasoning = f" ({usage.reasoning_tokens:,} reasoning)" if usage.reasoning_tokens else ""
        parts.append(f"{usage.input_tokens:,} in{cached}, {usage.output_tokens:,} out{reasoning}")
    if totals.usage_unknown:
        parts.append(f"unknown for {counted(totals.usage_unknown, 'request')}")
    lines = [f"Tokens: {'; '.join(parts)}"] if parts else []
    if usage and totals.cost is not None:
        least = "at least " if totals.usage_unknown else ""
        lines.append(f"Cost: {least}{amount(totals.cost)} at your prices (an estimate, not a bill)")
    return lines


def title(target: Target) -> str:
    return target.name or address(target)


def address(target: Target) -> str:
    return " at ".join(filter(None, (target.model, target.origin))) or "saved replies"


def facts(report: Report) -> list[Row]:
    """What is known of the endpoint beyond its address."""
    target = report.target
    supplied = " ".join(filter(None, (target.name, target.server_version)))
    rows = [
        ("supplied by the user", supplied),
        ("Server header", target.server_header),
        ("answered as", "" if target.answered_model == target.model else target.answered_model),
        *((f"{kind} model", model) for kind, model in target.other_models.items()),
        ("upstream", address(report.upstream) if report.upstream else ""),
    ]
    return [row for row in rows if row[1]]


def limits(settings: Settings) -> str:
    return (
        f"{settings.token_limit_field} {settings.max_output_tokens}, timeout {settings.timeout:g} s"
    )


def provenance(report: Report) -> list[Row]:
    """What someone needs in order to repeat the run."""
    settings = report.settings
    runs = f", {runs_made(report)}" if runs_made(report) else ""
    rows = [
        ("made", report.created),
        (
            "tool",
            f"llm-handshake {report.tool_version or '(version unknown)'}, suite {report.suite_version}",
        ),
        (
            "settings",
            f"{limits(settings)}, concurrency {settings.concurrency}{runs}"
            if report.kind == "check"
            else "",
        ),
        (
            "clients measured",
            ", ".join(f"{client} {version}" for client, version in report.client_versions.items()),
        ),
        ("fingerprint", report.target.fingerprint),
    ]
    return [row for row in rows if row[1]]


def metrics(result: Result) -> str:
    """The probe's times, and whatever else it measured."""
    total, first = result.metrics.get("duration_ms"), result.metrics.get("first_delta_ms")
    others = [
        f"{name} {value:g}" for name, value in result.metrics.items() if not name.endswith("_ms")
    ]
    parts = [
        "" if total is None else duration(total),
        "" if first is None else f"first delta {duration(first)}",
    ]
    return ", ".join(filter(None, parts + others))


def codes(result: Result) -> list[str]:
    """Why a probe did not pass."""
    return list(
        dict.fromkeys(finding.code for finding in result.findings if finding.severity != "note")
    )


def tags(entry: Entry, report: Report) -> list[str]:
    repeat, unit = report.settings.repeat, report.repeat_unit
    runs = max(finding.runs for finding in entry.findings)
    marks = {
        f"{runs} of {repeat} {unit}": repeat > 1,
        "refused by the server": entry.finding.cause == "rejected",
        "not held against the server": entry.label == "inconclusive",
        "ignored": entry.finding.ignored,
    }
    return [mark for mark, applies in marks.items() if applies]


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
    rows = [row for row in rows if row[1]]
    return [
        ("" if at and rows[at - 1][0] == label else label, text)
        for at, (label, text) in enumerate(rows)
    ]


def _many_places(places: list[Finding], most: int | None) -> list[Row]:
    shown = places if most is None or len(places) <= most + 1 else places[:most]
    more = [("where", f"and {len(places) - len(shown)} more")] if len(shown) < len(places) else []
    shared = [
        name
        for name in ("expected", "seen")
        if len({getattr(place, name) for place in places}) == 1
    ]
    rows = []
    for place in shown:
        own = [
            f"{name} {text}"
            for name in ("expected", "seen")
            if name not in shared and (text := getattr(place, name))
        ]
        rows.append(("where", ": ".join(filter(None, (_place(place), "; ".join(own))))))
    return rows + more + [(name, getattr(places[0], name)) for name in shared]


def _place(finding: Finding) -> str:
    when = [] if finding.event is None else [f"event {finding.event}"]
    if finding.occurrences > 1:
        when.append(f"{finding.occurrences:,} times")
    return ", ".join(([f"`{finding.path}`"] if finding.path else []) + when)


def client_lines(entry: Entry) -> list[str]:
    """What each client does on meeting the fault; those that do the same share a line."""
    effects = entry.clients()
    alike: dict[tuple[str, str], list[str]] = {}
    for client, effect in effects.items():
        alike.setdefault(effect, []).append(client)
    lines = []
    for (outcome, error), clients in sorted(alike.items(), key=lambda item: item[0][0] != "raises"):
        who, s = ", ".join(clients), "s" if len(clients) == 1 else ""
        if outcome == "raises":
            lines.append(f"{who} throw{s}" + (f" `{error}`" if error else ""))
        elif outcome == "wrong":
            lines.append(f"{who} get{s} it wrong" + (f": {error}" if error else ""))
    if entry.any_client:
        all_named = sum(outcome != "ok" for outcome, _ in effects.values()) == len(CLIENTS)
        return (
            lines
            if all_named or entry.finding.cause == "setup"
            else [*lines, "wrong whatever the client"]
        )
    if effects:
        unharmed = [client for client, (outcome, _) in effects.items() if outcome == "ok"]
        unmeasured = [client for client in CLIENTS if client not in effects]
        rest = (("unharmed", unharmed), ("unknown", unmeasured))
        lines.append(
            "; ".join(f"{word}: {', '.join(clients)}" for word, clients in rest if clients)
        )
    return list(filter(None, lines))


def verdict_line(client: ClientVerdict, brief: bool = False) -> str:
    """The features behind a client's verdict, and then the others. Brief, it counts those that matter less."""
    if brief and client.verdict == "works":
        return f"on {counted(len(client.features), 'feature')}"
    others = [
        (verdict, client.areas_with(verdict)) for verdict in VERDICTS if verdict != client.verdict
    ]
    rest = [
        f"{word} on {len(names)}" if brief else f"{word}: {', '.join(names)}"
        for word, names in others
        if names
    ]
    return "; ".join([", ".join(client.areas_with(client.verdict)), *rest])


def verdict_lines(report: Report) -> list[str]:
    return [
        f"{name} {client.verdict}: {verdict_line(client)}"
        for name, client in client_verdicts(report).items()
    ]


def exchange(request: RequestRecord) -> list[Row]:
    """The request and the reply as HTTP messages; nothing without evidence."""
    if not (evidence := request.evidence):
        return []
    status = "(no status)" if request.status is None else f"HTTP {request.status}"
    return [
        (
            "request",
            _message(
                f"{request.method} {request.route}", evidence.request_headers, evidence.request_body
            ),
        ),
        (
            "reply (shortened)" if evidence.truncated else "reply",
            _message(status, evidence.headers, evidence.body),
        ),
    ]


def _message(start: str, headers: dict[str, str], body: str) -> str:
    head = "\n".join([start, *(f"{name}: {value}" for name, value in headers.items())])
    return f"{head}\n\n{body}".rstrip("\n")


def commands(entry: Entry) -> list[Row]:
    """The commands that reproduce a finding."""
    request = entry.example.request
    curl = request.curl if request else ""
    if request and curl and request.template:
        curl = f"# Fill in the <placeholders> from the earlier reply.\n{curl}"
    return [row for row in (("curl", curl), ("rerun", entry.example.result.rerun)) if row[1]]
