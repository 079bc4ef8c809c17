"""The requests that are sent for one step, as a generator that the scheduler drives."""

from __future__ import annotations

from collections.abc import Generator
from typing import NamedTuple, TypeVar

from ..findings.settling import blocked
from ..http.exchange import Request
from ..probes.step import Step, Tuning
from ..rules.errors.complaints import wants_higher_limit, was_accepted
from ..wire.reply import Reply
from .judge import Judged

_Result = TypeVar("_Result")

# Yields each request to send, and receives its judged reply. It receives None in place of a reply
# when the request was not sent: the plan's ceiling had no room for it, or the run has stopped.
Sending = Generator[Request, Judged | None, _Result]
# All the requests for one step. It returns the reply that counts.
Attempts = Sending[Judged]


class Trial(NamedTuple):
    """One attempt at a step: the form that was sent, and its judged reply."""

    tuning: Tuning
    judged: Judged

    @property
    def reply(self) -> Reply:
        return self.judged.reply

    @property
    def accepted(self) -> bool:
        return was_accepted(self.reply)

    @property
    def is_refusal(self) -> bool:
        """Whether the server turned the request down for what is in it."""
        if self.accepted or self.reply.expected.mistake:
            return False
        finding = blocked(self.judged.findings)
        if finding is None or finding.rule.effect in ("absent", "stops", "transient"):
            return False
        if self.reply.status in (403, 404):  # OpenAI and routers refuse some features with these
            return finding.cause == "rejected"
        return self.reply.status in (400, 422) or wants_higher_limit(self.reply)


def send(step: Step, tuning: Tuning) -> Sending[Trial | None]:
    judged = yield step.build(tuning)
    if judged is None:
        return None
    return Trial(tuning, judged)
