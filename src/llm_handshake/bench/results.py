"""From a timed pass to its report: a sample for each measured request, and the findings of every reply."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from ..common.redact import Redactor
from ..config import Config
from ..engine.advice import with_advice
from ..engine.ledger import Ledger
from ..engine.merge import merge_passes
from ..engine.outcomes import Judged
from ..engine.plan import Planned
from ..engine.records import Recorder, Sent
from ..engine.run import answering, bare_report
from ..report.model import Finding, Result
from ..rules import blocked
from ..rules.run import COST_LIMIT
from ..wire.reply import Reply
from .model import NO_OUTPUT, BenchReport, Sample, Workload
from .plan import MEASURED, WARM_UP
from .timed import TimedPass


def report_of(
    made: TimedPass, ledger: Ledger, redact: Redactor, interrupted: bool = False
) -> BenchReport:
    plan = made.plan
    bare = bare_report(
        plan.config, answering(made, redact), 1, ledger
    )  # first, so that judging is not in its duration
    warming, measured, samples = _judge_all(made, Recorder(plan.config, redact))
    requests = sum(planned.probe.name == MEASURED for planned in plan.planned)
    why_short = made.skip_reason(plan.probes[-1]) or (
        "interrupted" if len(samples) < requests else ""
    )
    # A finding's count is out of the measured requests, which the warm-up is not among.
    warm_up = _merged(WARM_UP, warming, "interrupted")
    warm_up = replace(
        warm_up, findings=tuple(replace(finding, runs=0) for finding in warm_up.findings)
    )
    return BenchReport(
        results=(warm_up, _merged(MEASURED, measured, why_short)),
        target=bare.target,
        settings=replace(bare.settings, repeat=len(samples)),
        totals=bare.totals,
        tool_version=bare.tool_version,
        created=bare.created,
        interrupted=interrupted,
        client_versions=bare.client_versions,
        workload=Workload(requests, len(plan.planned) - requests, _digest(plan.config)),
        samples=tuple(samples),
        warmup_errors=tuple(filter(None, (_error(result.findings) for result in warming))),
        narrowed=made.narrowed,
        stopped=why_short or made.stop_reason,
    )


def sample_of(reply: Reply, findings: list[Finding], start: float) -> Sample:
    """`start` is in seconds from the first measured request. An error keeps only its place in time."""
    start_ms, total_ms = _ms(start), _ms(reply.exchange.duration or 0)
    if (error := _error(findings)) or not reply.delta_times:
        return Sample(start_ms, total_ms, error=error or NO_OUTPUT)
    gaps = tuple(_ms(later - earlier) for earlier, later in pairwise(reply.delta_times))
    tokens = reply.usage.output_tokens if reply.usage else None
    return Sample(start_ms, total_ms, _ms(reply.delta_times[0]), gaps, tokens)


def _error(findings: Iterable[Finding]) -> str:
    # The cost limit stops the run, and says nothing against the reply that reached it.
    error = blocked(finding for finding in findings if finding.code != COST_LIMIT.code)
    return error.code if error else ""


def _judge_all(
    made: TimedPass, recorder: Recorder
) -> tuple[list[Result], list[Result], list[Sample]]:
    """One reply is parsed at a time, as a parsed stream is many times its size."""
    answered = [planned for planned in made.plan.planned if planned.step.name in made.judged]
    origin = min(
        (made.started[one.step.name] for one in answered if one.probe.name == MEASURED), default=0.0
    )
    warming, measured, samples = [], [], []
    for planned in answered:
        judged = made.verdict(planned)
        if planned.probe.name == MEASURED:
            measured.append(_result(planned, judged, recorder))
            samples.append(
                sample_of(judged.reply, judged.findings, made.started[planned.step.name] - origin)
            )
        else:
            warming.append(_result(planned, judged, recorder))
    return warming, measured, samples


def _result(planned: Planned, judged: Judged, recorder: Recorder) -> Result:
    findings = [
        with_advice(finding, recorder.config, in_parallel=judged.company > 0)
        for finding in judged.findings
    ]
    sent = Sent(planned.step.name, judged.reply, inference=True)
    return recorder.result(planned.probe.name, planned.probe.feature, findings, [sent])


def _merged(name: str, results: list[Result], why_none: str) -> Result:
    if not results:
        return Result(name, "skip", "streaming", reason=why_none)
    (merged,) = merge_passes([[result] for result in results])
    return replace(merged, probe=name, metrics={})


def _digest(config: Config) -> str:
    extra = json.dumps(dict(config.extra_body), sort_keys=True)
    return hashlib.sha256(extra.encode()).hexdigest()[:16] if config.extra_body else ""


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 2)
