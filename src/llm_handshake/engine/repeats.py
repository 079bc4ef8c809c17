"""A cause that two probes meet is reported under one code.

A rich request holds many features, and some of them have a plain probe of their own. If the plain
probe has shown that a feature is refused or dropped, the rich probe only meets that again. Its
finding then takes the first one's code, and keeps its own place and evidence.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..findings.rule import Found
from ..probes.probe import Probe
from ..rules.errors.refusals import members_of, refused_feature
from ..wire.reply import Reply
from .judge import Minimal
from .outcomes import Outcomes


def under_first_code(outcomes: Outcomes, probe: Probe, finding: Found) -> Found:
    if probe.stands_alone:
        return finding
    first = _first_refusal(outcomes, probe, finding) or _first_of_rules(outcomes, probe, finding)
    if first is None:
        return finding
    return replace(
        first,
        path=finding.path,
        expected=finding.expected,
        seen=finding.seen,
        event=finding.event,
        occurrences=finding.occurrences,
        workaround=first.workaround or finding.workaround,
        step=finding.step,
        against=finding.against,
    )


def _first_of_rules(outcomes: Outcomes, probe: Probe, finding: Found) -> Found | None:
    """Only within one API, because a server builds the prompt of each in its own way."""
    if not finding.same_as:
        return None
    api = outcomes.judged[finding.step].reply.api
    others = [other for other, reply in _of_other_probes(outcomes, probe) if reply.api is api]
    alike = (other for rule in finding.same_as for other in others if other.rule is rule)
    return next(alike, None)


def _first_refusal(outcomes: Outcomes, probe: Probe, finding: Found) -> Found | None:
    every_minimal = (one for step in probe.steps for one in outcomes.of(step).minimal)
    minimal = next((one for one in every_minimal if one.name == finding.step), None)
    if minimal is None:
        return None
    for other, reply in _of_other_probes(outcomes, probe):
        if other.rule.effect != "none" and _have_one_cause(minimal, reply):
            return other
    return None


def _have_one_cause(minimal: Minimal, refused: Reply) -> bool:
    """Whether the change that gets the minimal request accepted takes out the refused feature."""
    feature = refused_feature(refused)
    if feature is None or refused.status != minimal.reply.status:
        return False
    before = minimal.reply
    if feature.is_in(before.ask) and not feature.is_in(before.api.read_ask(minimal.without_cause)):
        return True
    taken_out = before.asked.keys() - minimal.without_cause.keys()
    return refused.api is before.api and members_of(feature, refused)[0] in taken_out


def _of_other_probes(outcomes: Outcomes, probe: Probe) -> Iterator[tuple[Found, Reply]]:
    for other in outcomes.plan.probes:
        if other is probe:
            continue
        for finding in outcomes.findings(other):
            if finding.step in outcomes.judged:
                yield finding, outcomes.judged[finding.step].reply
