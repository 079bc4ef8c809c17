"""The replies of one loop, by the part that each plays in it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..findings.rule import Found
from ..probes.probe import StepReplies
from ..probes.step import Step
from ..report.model import refused_step
from ..wire.reply import Reply
from .profile import Profile
from .steps import Steps, Tries
from .task import Seen, may_pass, seen_by


class ExactCause(NamedTuple):
    """What the shrinker has shown of a refusal."""

    refusal: Reply  # to the smallest request that has the cause
    repaired: Reply  # to the whole request without its causes


class Replies:
    def __init__(self, profile: Profile, steps: Steps, by_step: dict[str, StepReplies]) -> None:
        self.steps = steps
        self._profile = profile
        self._by_step = by_step

    def to(self, step: Step) -> Reply | None:
        """None if the step was not sent."""
        own = self._by_step.get(step.name)
        return own.last if own else None

    def seen(self, step: Step) -> Seen | None:
        """None unless the step was accepted."""
        return seen_by(self._profile, self.to(step))

    def was_accepted(self, tries: Tries) -> bool:
        """Whether the turn's last try was."""
        last = tries.again if self.to(tries.again) else tries.first
        return self.seen(last) is not None

    def passing_errors(self) -> Iterator[tuple[str, Reply]]:
        """Each error that was gone when the run sent the request again, with its name."""
        for own in self._by_step.values():
            if not own.last.refused:
                yield from own.waited_out.items()
        for tries in self.steps.turns:
            first = self.to(tries.first)
            if first and may_pass(first) and self.seen(tries.again):
                yield tries.first.name, first

    def was_refused(self, finding: Found) -> bool:
        """Whether the reply in which it was seen is a refusal."""
        if finding.step in self._by_step:
            return self._by_step[finding.step].last.refused
        return any(finding.step == refused_step(name) for name in self._by_step)

    def exact_cause(self, finding: Found) -> ExactCause | None:
        """None unless the shrinker made the finding."""
        for own in self._by_step.values():
            if finding.step in own.minimal:
                return ExactCause(own.minimal[finding.step], own.last)
        return None

    def is_only_evidence(self, finding: Found) -> bool:
        """Whether it was seen after a request that the agent does not send."""
        return any(step.name == finding.step for step in self.steps.for_evidence)

    def second_try(self, finding: Found) -> Step | None:
        """For a finding on the first try of a turn."""
        for tries in self.steps.turns:
            if tries.first.name == finding.step:
                return tries.again
        return None

    def got_through_again(self, finding: Found) -> bool:
        again = self.second_try(finding)
        return again is not None and self.seen(again) is not None
