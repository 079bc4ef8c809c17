"""From a finished pass to a result for each probe."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..apis.models.api import MODEL, MODELS
from ..apis.models.rules import NOT_LISTED, REFUSED, as_alias, is_in_anthropics_form, without_list
from ..apis.routes.rules import CORE_ABSENT, chat_not_needed, serves_only_retrieval
from ..findings.rule import Found
from ..findings.settling import explains, explains_later
from ..http.exchange import Request
from ..probes.probe import Probe, StepReplies
from ..probes.step import Step
from ..report.model import YOUR_REQUEST, Result, refused_step
from ..rules.errors.refusal_rules import REQUEST_REJECTED
from ..rules.errors.status import FORBIDDEN, KEY_REJECTED, ROUTE_NOT_FOUND, UNAVAILABLE
from ..rules.run import CHAT_ABSENT, STOPPED_ANSWERING
from ..rules.turn.lost_input import discount_unreliable
from ..wire.reply import Reply
from .advice import with_advice
from .commands import check_command
from .experiments import needs_control, with_controls, without_unproven_blame
from .judge import Judged
from .outcomes import Outcomes, Skip
from .plan import Plan
from .records import Recorder, Sent
from .repeats import under_first_code


def results_of(outcomes: Outcomes, recorder: Recorder) -> list[Result]:
    results = []
    for probe in outcomes.plan.probes:
        result = replace(_result(outcomes, probe, recorder), exercises=probe.exercises)
        if probe.describe:
            result = replace(result, agent=probe.describe(result, outcomes.plan.config))
        results.append(result)
    return results


def without_unneeded(plan: Plan, results: Iterable[Result]) -> tuple[Result, ...]:
    """Leaves out the probes whose condition was not met, unless the user has named them."""
    unneeded = {
        (probe.name, _unmet(probe))
        for probe in plan.probes
        if probe.only_if and probe.name not in plan.config.probes
    }
    return tuple(result for result in results if (result.probe, result.reason) not in unneeded)


def _unmet(probe: Probe) -> str:
    return f"it runs only if {probe.only_if}"


def _result(outcomes: Outcomes, probe: Probe, recorder: Recorder) -> Result:
    if outcomes.is_unneeded(probe) and not outcomes.findings(probe):
        return Result(probe.name, "skip", probe.area, reason=_unmet(probe))
    findings, skip = _verdict(outcomes, probe)
    rerun = recorder.redact(_rerun_command(outcomes, probe))
    if skip and not findings:
        return Result(probe.name, "skip", probe.area, reason=_reason(outcomes, skip), rerun=rerun)
    if probe.interpret:
        findings = probe.interpret(findings, _replies_by_step(outcomes, probe))
    sent = _sent(outcomes, probe, findings)
    result = recorder.result(probe.name, probe.area, findings, sent)
    if skip:  # an absent route keeps its note, and the status that showed it
        result = replace(result, status="skip", reason=skip.reason)
    return replace(result, rerun=rerun, metrics=result.metrics | _measured(outcomes, probe))


def _reason(outcomes: Outcomes, skip: Skip) -> str:
    """Everything that one stop skipped gets the same reason, so that it reads as one line."""
    if skip.cause is None:
        return skip.reason
    # Later replies may have shown that the cause has another code.
    code = _in_context(outcomes, skip.cause).code
    if code == CHAT_ABSENT.code:
        return CHAT_ABSENT.message
    stop = outcomes.stops.of_run
    if stop and code == stop.finding.code:
        return stop.reason
    return skip.reason.replace(skip.cause.code, code)


def _rerun_command(outcomes: Outcomes, probe: Probe) -> str:
    config = outcomes.plan.config
    kinds = {step.model for step in probe.all_steps if step.model}
    if not kinds and config.model:
        kinds = {"chat"}
    inference = any(step.inference for step in probe.all_steps)
    names = probe.name
    if any(needs_control(outcomes, finding) for finding in outcomes.findings(probe)):
        names = ",".join(with_controls(probe))
    return check_command(config, names, kinds, inference, probe.file)


def _replies_by_step(outcomes: Outcomes, probe: Probe) -> dict[str, StepReplies]:
    replies = {}
    for step in probe.steps:
        judged = outcomes.judged.get(step.name)
        if judged:
            minimal = {one.name: one.reply for one in judged.minimal}
            replies[step.name] = StepReplies(judged.reply, minimal, _waited_out(step, judged))
    return replies


def _waited_out(step: Step, judged: Judged) -> dict[str, Reply]:
    numbered = enumerate(judged.waited_out, 1)
    return {f"{step.name}-waited-{number}": reply for number, reply in numbered}


def _sent(outcomes: Outcomes, probe: Probe, findings: list[Found]) -> list[Sent]:
    """The probe's own requests, and any other that a finding points at."""
    pointed_at = {name for finding in findings for name in (finding.step, finding.against)}
    steps = [*probe.steps, *(step for step in probe.borrowed if step.name in pointed_at)]
    templates = _templates(outcomes, steps)
    fixed_steps = [step for step in probe.all_steps if step.name not in templates]
    earlier = tuple(outcomes.of(step).reply for step in fixed_steps)
    answered, refused, minimal = [], [], []
    for step in steps:
        judged = outcomes.judged.get(step.name)
        if judged is None:
            continue
        template = templates.get(step.name)
        sent = Sent(step.name, judged.reply, step.inference, template, earlier=earlier)
        answered.append(sent)
        if judged.refusal and refused_step(step.name) in pointed_at:
            refused.append(sent._replace(name=refused_step(step.name), reply=judged.refusal))
        for name, reply in _waited_out(step, judged).items():
            if name in pointed_at:
                refused.append(sent._replace(name=name, reply=reply))
        for one in judged.minimal:
            masked = one.masked if template else None  # our own text needs no mask
            minimal.append(Sent(one.name, one.reply, inference=True, template=masked))
    return answered + refused + minimal


def _templates(outcomes: Outcomes, steps: list[Step]) -> dict[str, Request]:
    """By step, what a report without evidence shows in place of the request."""
    templates = {}
    for planned in outcomes.in_order:
        if planned.step.completed_from and planned.step.quotes_reply:
            templates[planned.step.name] = planned.request
    for step in steps:
        if step.private:
            templates[step.name] = step.api.post(YOUR_REQUEST.encode())
    return templates


def _measured(outcomes: Outcomes, probe: Probe) -> dict[str, float]:
    if probe.measure is None or not outcomes.finished(probe):
        return {}
    return probe.measure([outcomes.of(step).reply for step in probe.steps])


def _verdict(outcomes: Outcomes, probe: Probe) -> tuple[list[Found], Skip | None]:
    """The probe's findings, or why it counts as not run."""
    findings = _findings(outcomes, probe)
    stop = outcomes.stops.of_run
    if stop and stop.probe != probe.name and _has_same_cause(findings, stop.finding):
        return [], Skip(stop.reason, stop.finding)  # one cause is reported once
    for finding in findings:
        if finding.rule.effect != "absent" or _loop_has_begun(outcomes, probe):
            continue
        if any(step.private for step in probe.steps):
            return [_as_refusal(finding)], None
        return [finding], Skip(finding.message, finding)
    cause = _earlier_cause(outcomes, probe, findings)
    if cause:
        return [], Skip(f"nothing to judge, because of {cause.code}", cause)
    if any(finding.severity == "fail" or finding.rule.effect != "none" for finding in findings):
        return findings, None
    skip = outcomes.skip_of(probe)
    if skip:
        return [], skip
    if not outcomes.finished(probe):
        return [], Skip("interrupted")
    return findings, None


def _loop_has_begun(outcomes: Outcomes, probe: Probe) -> bool:
    """Once an agent's first request is answered, a 404 does not mean that its API is absent."""
    return probe.interpret is not None and outcomes.of(probe.steps[0]).reply.answered


def _as_refusal(absence: Found) -> Found:
    """An API is optional for a server, but not for the user whose own request needs it."""
    found = REQUEST_REJECTED.at(absence.path, "HTTP 200", absence.seen, step=absence.step)
    hint = "Check --base-url, or send the request to an API that the server has."
    return replace(found, message=absence.message, hint=hint)


def _findings(outcomes: Outcomes, probe: Probe) -> list[Found]:
    """The probe's findings, seen together with the rest of the pass."""
    findings = [
        _in_context(outcomes, without_unproven_blame(outcomes, probe, finding))
        for finding in outcomes.findings(probe)
        if not _fits_anthropics_list(outcomes, finding)
    ]
    findings = [under_first_code(outcomes, probe, finding) for finding in findings]
    whole_pass = (found for other in outcomes.plan.probes for found in outcomes.findings(other))
    return discount_unreliable(findings, whole_pass)


def _fits_anthropics_list(outcomes: Outcomes, finding: Found) -> bool:
    """A server that has Messages and no chat may list its models in Anthropic's format."""
    if not outcomes.stops.of_absent_api or finding.step not in outcomes.judged:
        return False
    return is_in_anthropics_form(finding, outcomes.judged[finding.step].reply)


def _has_same_cause(findings: list[Found], stop: Found) -> bool:
    if stop.rule is ROUTE_NOT_FOUND and any(one.rule.effect == "absent" for one in findings):
        return True  # below a wrong base URL, every API looks absent
    rules = [one.rule for one in findings if one.cause == "setup" or one.rule is STOPPED_ANSWERING]
    return any(rule is stop.rule or explains(stop.rule, rule) for rule in rules)


def _earlier_cause(outcomes: Outcomes, probe: Probe, findings: list[Found]) -> Found | None:
    """The server's fault that left this probe nothing to judge, so that no model is blamed."""
    if not findings:
        return outcomes.lost_to(probe)
    if any(finding.cause != "model" for finding in findings):
        return None
    for earlier in outcomes.earlier_findings(probe):
        explains_all = all(explains_later(earlier.rule, finding.rule) for finding in findings)
        if earlier.cause != "model" and explains_all:
            return earlier
    return None


def _is_openais_route_missing(finding: Found, reply: Reply) -> bool:
    """Anthropic refuses a request for its models that has no version header."""
    is_refused_list = reply.api in (MODELS, MODEL) and reply.refused
    return is_refused_list or finding.rule in (ROUTE_NOT_FOUND, CORE_ABSENT)


def _in_context(outcomes: Outcomes, finding: Found) -> Found:
    """The finding, corrected by what the other replies of the pass have shown."""
    judged = outcomes.judged.get(finding.step)
    if judged is None:
        return finding
    stops = outcomes.stops
    if stops.of_absent_api and _is_openais_route_missing(finding, judged.reply):
        return CHAT_ABSENT.at(finding.path, finding.expected, finding.seen, step=finding.step)
    lapse = stops.lapses.explain(finding, run_stopped=stops.of_run is not None)
    if lapse:
        return lapse
    is_refused_list = finding.rule in (KEY_REJECTED, FORBIDDEN) and judged.reply.api is MODELS
    if is_refused_list and stops.lapses.last_answered:  # so the key is right
        return REFUSED.at(finding.path, finding.expected, finding.seen, step=finding.step)
    if finding.rule is NOT_LISTED and "chat" in stops.lapses.models_that_answered:
        return as_alias(finding)
    if finding.rule is UNAVAILABLE and stops.lapses.has_passed(finding):
        hint = "The server answered later requests. Run again to see if only this one fails."
        finding = replace(finding, hint=hint)
    no_list = finding.rule is ROUTE_NOT_FOUND and judged.reply.api is MODELS
    # If another route has answered, the base URL is right.
    if no_list and any(other.reply.answered for other in outcomes.judged.values()):
        return replace(without_list(finding), step=finding.step)
    no_chat = finding.rule is CORE_ABSENT and not outcomes.plan.config.model
    if no_chat and serves_only_retrieval(other.reply for other in outcomes.judged.values()):
        return chat_not_needed(finding)
    return with_advice(finding, outcomes.plan.config, judged.in_parallel)
