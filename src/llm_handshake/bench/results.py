"""The report of a timed pass: a sample for each measured request, and every reply's findings."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ..common.redact import Redactor
from ..config import Config
from ..engine.advice import with_advice
from ..engine.judge import Judged
from ..engine.ledger import Ledger
from ..engine.merge import merge_passes
from ..engine.plan import Planned
from ..engine.records import Recorder, Sent
from ..engine.run import answering, bare_report
from ..findings.rule import Found
from ..findings.settling import blocked
from ..report.model import Result
from ..rules.run import COST_LIMIT
from ..wire.reply import Reply
from .model import NO_OUTPUT, BenchReport, Sample, Workload
from .plan import MEASURED, WARM_UP
from .timed import TimedPass


def report_of(
    timed: TimedPass, ledger: Ledger, redact: Redactor, interrupted: bool = False
) -> BenchReport:
    plan = timed.plan
    # This comes first, so that the time to judge the replies is not in the run's duration.
    bare = bare_report(plan.config, answering(timed, redact), 1, ledger)
    replies = _judge_all(timed, Recorder(plan.config, redact))
    requests = sum(planned.probe.name == MEASURED for planned in plan.planned)
    why_cut_short = _why_cut_short(timed, missing_samples=len(replies.samples) < requests)
    stop = timed.stops.first
    warmup = len(plan.planned) - requests
    return BenchReport(
        results=(_warm_up(replies.warming), _merged(MEASURED, replies.measured, why_cut_short)),
        target=bare.target,
        settings=replace(bare.settings, repeat=len(replies.samples)),
        totals=bare.totals,
        tool_version=bare.tool_version,
        created=bare.created,
        interrupted=interrupted,
        client_versions=bare.client_versions,
        workload=Workload(requests, warmup, _digest(plan.config), plan.planned[0].step.api.name),
        samples=tuple(replies.samples),
        warmup_errors=tuple(replies.warmup_errors),
        narrowed=timed.narrowed,
        stopped=why_cut_short or (stop.reason if stop else ""),
    )


def _why_cut_short(timed: TimedPass, missing_samples: bool) -> str:
    skip = timed.skip_of(timed.plan.probes[-1])
    if skip:
        return skip.reason
    return "interrupted" if missing_samples else ""


def _warm_up(results: list[Result]) -> Result:
    """A finding's count is out of the measured requests, so the warm-up adds none."""
    merged = _merged(WARM_UP, results, "interrupted")
    return replace(merged, findings=tuple(replace(finding, runs=0) for finding in merged.findings))


def sample_of(reply: Reply, findings: list[Found], start: float) -> Sample:
    """`start` is in seconds from the first measured request. An error has no token timings."""
    start_ms, total_ms = _ms(start), _ms(reply.exchange.duration or 0)
    error = _error(findings)
    if error or not reply.delta_times:
        return Sample(start_ms, total_ms, error=error or NO_OUTPUT)
    gaps = tuple(_ms(later - earlier) for earlier, later in pairwise(reply.delta_times))
    tokens = reply.usage.output_tokens if reply.usage else None
    return Sample(start_ms, total_ms, _ms(reply.delta_times[0]), gaps, tokens)


def _error(findings: Iterable[Found]) -> str:
    # The cost limit stops the run, and says nothing against the reply that reached it.
    error = blocked(finding for finding in findings if finding.code != COST_LIMIT.code)
    return error.code if error else ""


class _Replies(NamedTuple):
    warming: list[Result]
    warmup_errors: list[str]
    measured: list[Result]
    samples: list[Sample]


def _judge_all(timed: TimedPass, recorder: Recorder) -> _Replies:
    """One reply is parsed at a time, as a parsed stream is many times its size."""
    answered = [planned for planned in timed.plan.planned if planned.step.name in timed.judged]
    starts = [timed.started[one.step.name] for one in answered if one.probe.name == MEASURED]
    first_start = min(starts, default=0.0)
    replies = _Replies([], [], [], [])
    for planned in answered:
        judged = timed.verdict(planned)
        result = _result(planned, judged, recorder)
        if planned.probe.name == MEASURED:
            start = timed.started[planned.step.name] - first_start
            replies.measured.append(result)
            replies.samples.append(sample_of(judged.reply, judged.findings, start))
            continue
        replies.warming.append(result)
        error = _error(judged.findings)
        if error:
            replies.warmup_errors.append(error)
    return replies


def _result(planned: Planned, judged: Judged, recorder: Recorder) -> Result:
    findings = [
        with_advice(finding, recorder.config, judged.in_parallel) for finding in judged.findings
    ]
    sent = Sent(planned.step.name, judged.reply, inference=True)
    return recorder.result(planned.probe.name, planned.probe.area, findings, [sent])


def _merged(name: str, results: list[Result], why_none: str) -> Result:
    if not results:
        return Result(name, "skip", "streaming", reason=why_none)
    (merged,) = merge_passes([[result] for result in results])
    return replace(merged, probe=name, metrics={})


def _digest(config: Config) -> str:
    if not config.extra_body:
        return ""
    extra = json.dumps(dict(config.extra_body), sort_keys=True)
    return hashlib.sha256(extra.encode()).hexdigest()[:16]


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 2)
