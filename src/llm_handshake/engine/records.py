"""From judged replies to a result that is safe to publish. Both `check` and `inspect` end here."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from .. import __version__
from ..catalogue.registry import all_rules
from ..common.errors import unknown
from ..common.redact import Redactor, printable
from ..config import Config
from ..config.endpoint import private_parts
from ..findings.rule import Found
from ..http.exchange import Request
from ..http.request import request_headers
from ..report.model import Finding, Report, RequestRecord, Result, status_of
from ..verdicts import clients
from ..wire.reply import Reply
from .commands import curl

_TIMELINE_POINTS = 200
_SEVERITIES = ("fail", "warn", "note")


class Sent(NamedTuple):
    name: str
    reply: Reply
    inference: bool = False
    template: Request | None = None  # stands in for a request that quotes an earlier reply
    request_headers: dict[str, str] | None = None  # of a capture, whose request was not ours


def check_ignored(codes: Iterable[str]) -> None:
    for code in codes:
        if code not in all_rules():
            raise unknown("code", code, all_rules(), "llm-handshake explain lists them")


def stamped(report: Report) -> Report:
    """With the time, and the versions of this tool and of the measured clients."""
    created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return replace(
        report, tool_version=__version__, created=created, client_versions=clients.versions()
    )


def quoted_name(name: str, redact: Redactor) -> str:
    """What a report keeps of the name that a server gives itself or its model."""
    return printable(redact(name[:2000])[:100])


class Recorder:
    def __init__(self, config: Config, redact: Redactor) -> None:
        self.config = config
        self.redact = redact

    def result(
        self, name: str, area: str, findings: Iterable[Found], sent: Sequence[Sent]
    ) -> Result:
        ordered = sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))
        public = tuple(self._finding(finding, sent) for finding in ordered)
        records = tuple(map(self._record, sent))
        if self.config.evidence:
            public, records = self._with_evidence(public, records, sent)
        unmeasured = clients.outside({one.reply.api.name for one in sent})
        return Result(
            name,
            status_of(public),
            area,
            public,
            requests=records,
            unmeasured_clients=unmeasured,
            metrics=_metrics(records),
        )

    def _finding(self, found: Found, sent: Sequence[Sent]) -> Finding:
        names = [one.name for one in sent]
        position = names.index(found.step) if found.step in names else 0
        finding = clients.annotate(found.for_report(), sent[position].reply)
        finding = replace(finding, request=position)
        expected, seen = (printable(self.redact(text)) for text in (finding.expected, finding.seen))
        return replace(
            finding, expected=expected, seen=seen, ignored=finding.code in self.config.ignore
        )

    def _record(self, sent: Sent) -> RequestRecord:
        reply, exchange = sent.reply, sent.reply.exchange
        hidden = None if self.config.evidence else sent.template
        request = hidden or exchange.request
        timed = exchange.duration is not None
        return RequestRecord(
            name=sent.name,
            method=request.method if request else "",
            route=self.redact(request.route) if request else "",
            curl=self.redact(curl(self.config, request)) if request else "",
            template=hidden is not None,
            inference=sent.inference,
            status=reply.status,
            duration_ms=_ms(exchange.duration or 0) if timed else None,
            first_delta_ms=_ms(reply.delta_times[0]) if timed and reply.delta_times else None,
            usage=reply.usage,
            timeline=_timeline(reply) if timed else (),
        )

    def _with_evidence(
        self, findings: Sequence[Finding], records: Sequence[RequestRecord], sent: Sequence[Sent]
    ) -> tuple[tuple[Finding, ...], tuple[RequestRecord, ...]]:
        from .evidence import evidence_of, excerpt_of
        from .transcript import Transcript

        urls, models = (
            (self.config.base_url, self.config.upstream_url or ""),
            self.config.models.values(),
        )
        redact = self.redact.also(part for url in urls for part in private_parts(url, models))
        said = [Transcript(one.reply, redact) for one in sent]
        shown = []
        for number, (one, record) in enumerate(zip(sent, records, strict=True)):
            request, headers = one.reply.exchange.request, one.request_headers
            if headers is None:
                headers = request_headers(self.config, request, shown=True) if request else {}
            about = [finding for finding in findings if finding.request == number]
            shown.append(replace(record, evidence=evidence_of(said[number], headers, about)))
        return tuple(replace(f, excerpt=excerpt_of(said[f.request], f)) for f in findings), tuple(
            shown
        )


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 1)


def _timeline(reply: Reply) -> tuple[tuple[float, int], ...]:
    """Arrivals, in as many equal slices of the reply's duration as a chart can show."""
    width = max((reply.exchange.duration or 0) / _TIMELINE_POINTS, 0.001)
    points: list[tuple[float, int]] = []
    start = count = 0.0
    for event in reply.exchange.events or ():
        if count and event.at - start > width:
            points.append((_ms(start), int(count)))
            count = 0
        start, count = start if count else event.at, count + 1
    return (*points, (_ms(start), int(count))) if count else ()


def _metrics(records: Sequence[RequestRecord]) -> dict[str, float]:
    durations = [record.duration_ms for record in records if record.duration_ms is not None]
    firsts = [record.first_delta_ms for record in records if record.first_delta_ms is not None]
    metrics = {"duration_ms": round(sum(durations), 1)} if durations else {}
    return {**metrics, "first_delta_ms": firsts[0]} if firsts else metrics
