"""What to tell the user when a refused request was accepted in another form."""

from __future__ import annotations

from dataclasses import replace

from ..dialects.chat.other_limit import FIELD_UNSUPPORTED
from ..findings.rule import Findings, Found, Rule
from ..probes.step import Step, Tuning
from ..report.model import refused_step
from ..rules.errors.refusals import named_paths
from ..rules.errors.variants import (
    FORCED_CHOICE_REJECTED,
    REFUSED_WHILE_THINKING,
    STREAM_REQUIRED,
    STRING_INPUT_REJECTED,
    turn_thinking_off,
)
from ..rules.turn.limits import SMALL_LIMIT_REJECTED
from ..wire.api import OffSwitch
from .judge import Judged
from .trial import Trial

_CHOICE_WORKAROUNDS = {
    "required": 'Offer only that tool, and send "tool_choice": "required".',
    "auto": "Leave tool_choice out, and ask for the call in the prompt.",
}


def with_workarounds(step: Step, refusal: Trial, last: Trial) -> Judged:
    """The last reply, with a finding for each change that the server needed."""
    name = refused_step(step.name)
    found = [replace(finding, step=name) for finding in _changes(step, refusal, last)]
    if not found or not last.accepted:
        return last.judged
    return last.judged._replace(findings=found + last.judged.findings, refusal=refusal.reply)


def _changes(step: Step, refusal: Trial, last: Trial) -> Findings:
    """A refused temperature or seed is no finding: the run added them only for itself."""
    before, after = refusal.tuning, last.tuning
    if after.limit_member != before.limit_member:
        workaround = f"Send {after.limit_member} in place of {before.limit_member}."
        yield _finding(FIELD_UNSUPPORTED, before.limit_member, refusal, workaround)
    if after.least_limit != before.least_limit and step.tests_limit:
        workaround = f"Ask for at least {after.least_limit} tokens."
        yield _finding(SMALL_LIMIT_REJECTED, "status", refusal, workaround)
    if after.lists_prompt != before.lists_prompt:
        yield _finding(STRING_INPUT_REJECTED, "input", refusal, STRING_INPUT_REJECTED.workaround)
    if after.streams != before.streams:
        yield _finding(STREAM_REQUIRED, "stream", refusal, STREAM_REQUIRED.workaround)
    if after.forced_choice != before.forced_choice:
        yield forced_choice_refused(refusal, after)
    if after.off_switch:
        yield _refused_while_thinking(step, refusal, after.off_switch)


def _refused_while_thinking(step: Step, refusal: Trial, switch: OffSwitch) -> Found:
    # The API may know what the thinking mode wants, such as its reasoning sent back.
    known = step.api.explain_refusal(refusal.reply)
    if known and known.workaround:
        workaround = f"{known.workaround} Or turn thinking off, with {switch.as_written}."
        return _finding(REFUSED_WHILE_THINKING, known.path, refusal, workaround)
    path = next(iter(named_paths(refusal.reply).values()), "status")
    return _finding(REFUSED_WHILE_THINKING, path, refusal, turn_thinking_off(switch))


def forced_choice_refused(refusal: Trial, working: Tuning) -> Found:
    workaround = _CHOICE_WORKAROUNDS[working.forced_choice]
    return _finding(FORCED_CHOICE_REJECTED, "tool_choice", refusal, workaround)


def _finding(rule: Rule, path: str, refusal: Trial, workaround: str) -> Found:
    found = rule.at(path, "HTTP 200", f"HTTP {refusal.reply.status}")
    return replace(found, workaround=workaround, step=refusal.reply.step)


def adaptations(tuning: Tuning) -> list[str]:
    """What all later requests did differently, which an application must do too."""
    sentences = []
    if tuning.learned_limit_member:
        sentences.append(f"Sent {tuning.limit_member}: {tuning.other_limit_member} was refused.")
    if tuning.omitted:
        names = " and ".join(sorted(tuning.omitted))
        sentences.append(f"Sent no {names}: a refused request was accepted after that change.")
    if tuning.least_limit:
        sentences.append(f"Asked for {tuning.least_limit} tokens or more: fewer were refused.")
    if tuning.lists_prompt:
        sentences.append("Sent input as a list of messages: a string was refused.")
    return sentences
