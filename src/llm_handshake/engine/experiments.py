"""Whether a run supports blaming a refusal on the feature that a probe tests.

A probe adds one feature to a request, so a refusal that names nothing is about that feature. This
holds only if the server accepts a request without it: the control. A reply is judged as it
arrives, when its control may still be in flight, so this is settled after the pass.
"""

from __future__ import annotations

from dataclasses import replace

from ..findings.rule import Found
from ..findings.settling import blocked
from ..probes.probe import Probe
from ..rules.errors.complaints import was_accepted
from ..wire.reply import Reply
from .judge import judge_exchange
from .outcomes import Outcomes


def without_unproven_blame(outcomes: Outcomes, probe: Probe, finding: Found) -> Found:
    """The finding, or one that names no cause if it needs a control that the run does not have."""
    neutral = _without_control(outcomes, finding)
    if neutral is None or _has_control(outcomes, outcomes.judged[finding.step].reply):
        return finding
    if probe.needs:
        names = ",".join(with_controls(probe))
        hint = f"To learn whether the probe's feature is the cause, run with --probes {names}."
        neutral = replace(neutral, hint=f"{neutral.hint} {hint}")
    return replace(neutral, occurrences=finding.occurrences)


def needs_control(outcomes: Outcomes, finding: Found) -> bool:
    return _without_control(outcomes, finding) is not None


def with_controls(probe: Probe) -> tuple[str, ...]:
    """The probes to select, so that a refusal of this one can be explained."""
    return (*probe.needs, probe.name)


def _without_control(outcomes: Outcomes, finding: Found) -> Found | None:
    """What the same reply shows when there is no control. None if that is no different."""
    judged = outcomes.judged.get(finding.step)
    if judged is None or not judged.reply.refused or judged.reply.expected.tests is None:
        return None
    blame = blocked(judged.findings)
    if blame is None or blame.rule is not finding.rule:
        return None
    reply = judged.reply
    expected = reply.expected._replace(has_control=False)
    again = judge_exchange(reply.exchange, reply.api, expected, reply.model, reply.step)
    neutral = blocked(again.findings)
    return None if neutral == blame else neutral


def _has_control(outcomes: Outcomes, refused: Reply) -> bool:
    replies = (judged.reply for judged in outcomes.judged.values())
    return any(
        reply.api is refused.api
        and reply.expected.tests is not refused.expected.tests
        and was_accepted(reply)
        for reply in replies
    )
