"""From a finished pass to a result for each probe."""

from __future__ import annotations

from dataclasses import replace

from ..probes.probe import Probe
from ..report.model import Finding, Result
from ..rules import RULES
from ..rules.lost_input import discount_unreliable
from ..rules.models import without_list
from ..rules.routes import CORE_ABSENT, chat_not_needed, serves_only_retrieval
from ..rules.status import ROUTE_NOT_FOUND
from .advice import with_advice
from .commands import check_command
from .outcomes import Outcomes
from .records import Recorder, Sent


def results_of(made: Outcomes, recorder: Recorder) -> list[Result]:
    return [_result(made, probe, recorder) for probe in made.plan.probes]


def _result(made: Outcomes, probe: Probe, recorder: Recorder) -> Result:
    findings, reason = _verdict(made, probe)
    if made.stop and reason.endswith(made.stop.finding.code):
        reason = made.stop.reason  # so that everything which one stop skipped reads as one line
    steps = probe.all_steps
    kinds = {step.model for step in steps if step.model} or {
        "chat"
    } & made.plan.config.models.keys()
    rerun = check_command(
        made.plan.config, probe.name, kinds, any(step.inference for step in steps)
    )
    if reason and not findings:
        return Result(
            probe.name, "skip", probe.feature, reason=reason, rerun=recorder.redact(rerun)
        )
    templates = {
        planned.step.name: planned.request for planned in made.plan.planned if planned.step.fill
    }
    # The probe's own requests, and any borrowed one that a finding points at.
    shown = {*range(len(probe.steps)), *(finding.request for finding in findings)}
    positions = [n for n in sorted(shown) if steps[n].name in made.judged]
    sent = [
        Sent(step.name, made.judged[step.name].reply, step.inference, templates.get(step.name))
        for step in (steps[n] for n in positions)
    ]
    findings = [
        replace(f, request=positions.index(f.request) if f.request in positions else 0)
        for f in findings
    ]
    result = recorder.result(probe.name, probe.feature, findings, sent)
    if reason:  # an absent route keeps its note and the status that showed it
        result = replace(result, status="skip", reason=reason)
    measured = probe.measure(*made.replies(probe)) if probe.measure and made.finished(probe) else {}
    return replace(result, rerun=recorder.redact(rerun), metrics={**result.metrics, **measured})


def _verdict(made: Outcomes, probe: Probe) -> tuple[list[Finding], str]:
    """The probe's findings, or the reason why it counts as not run."""
    findings = [_in_context(made, probe, finding) for finding in made.findings(probe)]
    whole_run = (found for other in made.plan.probes for found in made.findings(other))
    findings = discount_unreliable(findings, whole_run)
    stop = made.stop
    if stop and stop.probe != probe.name and _has_same_cause(findings, stop.finding):
        return [], stop.reason  # one cause is reported once
    if absent := next(
        (finding for finding in findings if RULES[finding.code].effect == "absent"), None
    ):
        return [absent], absent.message
    cause = _explaining(findings, made.earlier_findings(probe)) if findings else made.lost_to(probe)
    if cause:
        return [], f"nothing to judge, because of {cause.code}"
    reason = made.skip_reason(probe) or ("" if made.finished(probe) else "interrupted")
    stopped_here = any(
        finding.severity == "fail" or RULES[finding.code].effect != "none" for finding in findings
    )
    return (findings, "") if stopped_here or not reason else ([], reason)


def _has_same_cause(findings: list[Finding], stop: Finding) -> bool:
    return any(
        f.cause == "setup" and f.code in (stop.code, *RULES[stop.code].hides) for f in findings
    )


def _explaining(findings: list[Finding], earlier: list[Finding]) -> Finding | None:
    """The earlier finding that accounts for an inconclusive probe, so that the model is not blamed for the server."""
    if any(finding.cause != "model" for finding in findings):
        return None
    symptoms = {finding.code for finding in findings}
    return next(
        (
            other
            for other in earlier
            if other.cause != "model" and symptoms <= set(RULES[other.code].hides)
        ),
        None,
    )


def _in_context(made: Outcomes, probe: Probe, finding: Finding) -> Finding:
    judged = made.judged.get(probe.all_steps[finding.request].name)
    if judged is None:
        return finding
    no_list = finding.code == ROUTE_NOT_FOUND.code and judged.reply.api == "models"
    if no_list and any(other.reply.answered for other in made.judged.values()):
        return replace(without_list(finding), request=finding.request)
    no_chat = finding.code == CORE_ABSENT.code and not made.plan.config.model
    if no_chat and serves_only_retrieval(other.reply for other in made.judged.values()):
        return chat_not_needed(finding)
    return with_advice(finding, made.plan.config, in_parallel=judged.company > 0)
