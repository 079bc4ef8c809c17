"""From judged replies to a result that is safe to publish, for `check` and `inspect`."""

from __future__ import annotations

import math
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
    # Shown in place of a request that quotes an earlier reply, or that holds the user's own text.
    template: Request | None = None
    request_headers: dict[str, str] | None = None  # of a capture, whose request was not ours
    earlier: tuple[Reply, ...] = ()  # the replies that it may quote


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
        position = _position_of(found.step, sent)
        finding = clients.annotate(found.for_report(), sent[position].reply, found.of_agent)
        return replace(
            finding,
            request=position,
            compared_with=_compared_with(found, sent),
            expected=printable(self.redact(finding.expected)),
            seen=printable(self.redact(finding.seen)),
            ignored=finding.code in self.config.ignore,
        )

    def _record(self, sent: Sent) -> RequestRecord:
        reply = sent.reply
        request = reply.exchange.request
        has_stand_in = sent.template is not None and sent.template != request
        hides_request = has_stand_in and not self.config.evidence
        if hides_request:
            request = sent.template
        chained = self._chained_command(sent) if has_stand_in else ""
        record = RequestRecord(
            name=sent.name,
            method="",
            route="",
            curl="",
            template=hides_request and not chained,
            inference=sent.inference,
            status=reply.status,
            usage=reply.usage,
        )
        if request:
            record = replace(
                record,
                method=request.method,
                route=self.redact(request.route),
                curl=self.redact(chained or curl(self.config, request)),
            )
        return _with_timings(record, reply)

    def _chained_command(self, sent: Sent) -> str:
        """With evidence the exact request is better, unless it cannot be sent again."""
        from .chained import chained  # imported late: `core` has no such request

        request = sent.reply.exchange.request
        if request is None or sent.template is None:
            return ""
        for earlier in sent.earlier:
            found = chained(self.config, request, sent.template, earlier)
            if found and (found.goes_stale or not self.config.evidence):
                return found.command
        return ""

    def _with_evidence(
        self, findings: Sequence[Finding], records: Sequence[RequestRecord], sent: Sequence[Sent]
    ) -> tuple[tuple[Finding, ...], tuple[RequestRecord, ...]]:
        # Imported late: most runs keep no evidence, and these would slow their start.
        from .evidence.excerpts import excerpt_of
        from .evidence.exchanges import evidence_of
        from .evidence.transcript import Transcript

        redact = self.redact
        for url in (self.config.base_url, self.config.upstream_url or ""):
            redact = redact.also(private_parts(url, self.config.models.values()))
        transcripts = [Transcript(one.reply, redact) for one in sent]
        with_evidence = []
        for number, record in enumerate(records):
            its_findings = [finding for finding in findings if finding.request == number]
            evidence = evidence_of(transcripts[number], self._headers(sent[number]), its_findings)
            with_evidence.append(replace(record, evidence=evidence))
        with_excerpts = [
            replace(finding, excerpt=excerpt_of(transcripts[finding.request], finding))
            for finding in findings
        ]
        return tuple(with_excerpts), tuple(with_evidence)

    def _headers(self, sent: Sent) -> dict[str, str]:
        if sent.request_headers is not None:
            return sent.request_headers
        request = sent.reply.exchange.request
        if request is None:
            return {}
        return request_headers(self.config, request, shown=True)


def _position_of(step: str, sent: Sequence[Sent]) -> int:
    """A finding that names no request is about the first."""
    for position, one in enumerate(sent):
        if one.name == step:
            return position
    return 0


def _compared_with(found: Found, sent: Sequence[Sent]) -> int | None:
    names = [one.name for one in sent]
    if found.against and found.against != found.step and found.against in names:
        return names.index(found.against)
    return None


def _with_timings(record: RequestRecord, reply: Reply) -> RequestRecord:
    duration = reply.exchange.duration
    if duration is None:  # a saved capture
        return record
    record = replace(record, duration_ms=_ms(duration), timeline=_timeline(reply))
    if reply.delta_times:
        record = replace(record, first_delta_ms=_ms(reply.delta_times[0]))
    return record


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 1)


def _timeline(reply: Reply) -> tuple[tuple[float, int], ...]:
    """Arrivals, in as many equal slices of the reply's duration as a chart can show."""
    width = max((reply.exchange.duration or 0) / _TIMELINE_POINTS, 0.001)
    counts: dict[float, int] = {}  # by the time of a slice's first event
    start = -math.inf
    for event in reply.exchange.events or ():
        if event.at - start > width:
            start = event.at
        counts[start] = counts.get(start, 0) + 1
    return tuple((_ms(start), count) for start, count in counts.items())


def _metrics(records: Sequence[RequestRecord]) -> dict[str, float]:
    durations = [record.duration_ms for record in records if record.duration_ms is not None]
    firsts = [record.first_delta_ms for record in records if record.first_delta_ms is not None]
    metrics = {}
    if durations:
        metrics["duration_ms"] = round(sum(durations), 1)
    if firsts:
        metrics["first_delta_ms"] = firsts[0]
    return metrics
