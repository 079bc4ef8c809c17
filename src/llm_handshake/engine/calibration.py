"""What the first request to each API settles for the requests after it.

Requests carry a temperature of 0 and a seed, so that a run repeats. Some models refuse these.
So the first request to an API goes before the others, and if it is refused, it is sent again
without them. A model that thinks keeps its own temperature, because it can loop at 0.
"""

from __future__ import annotations

from collections.abc import Generator

from ..config import Config
from ..http.exchange import Request
from ..probes.step import Step, Tuning
from ..rules.errors.complaints import refused_members, was_accepted
from ..wire.reply import Reply
from .judge import Judged

# Yields each request to send for one step, and receives its judged reply. It returns the reply
# that counts.
Attempts = Generator[Request, Judged, Judged]

_INVALID_REQUEST = (400, 422)


class Calibration:
    def __init__(self, config: Config) -> None:
        self.tuning = Tuning(config)
        self.adaptations: list[str] = []  # for the report, since an application must do the same
        self._settled_apis: set[str] = set()
        self._retries: dict[str, int] = {}  # by API

    def is_pending(self, step: Step) -> bool:
        """Whether this step's reply could still change the requests after it."""
        carries_sampling = bool(self.tuning.sampling(step.sampling))
        return carries_sampling and step.api.name not in self._settled_apis

    def attempts(self, step: Step) -> Attempts:
        tried = self.tuning
        pending = self.is_pending(step)
        first = judged = yield step.build(tried)
        if not pending:
            return first
        while suspects := self._suspects(step, tried, judged):
            self._retries[step.api.name] = self._retries.get(step.api.name, 0) + 1
            tried = tried._replace(omitted=tried.omitted | suspects)
            judged = yield step.build(tried)
        self._learn(step, tried, judged.reply)
        if was_accepted(judged.reply) or refused_members(first.reply):
            return judged
        return first  # the sampling was not the cause, so the planned request is the evidence

    def _suspects(self, step: Step, tried: Tuning, judged: Judged) -> set[str]:
        """The sampling members that may be why a request was refused."""
        reply = judged.reply
        if not reply.refused or was_accepted(reply) or not self._may_retry(step):
            return set()
        carried = set(tried.sampling(step.sampling))
        named = refused_members(reply)
        if named:
            return carried & named
        unexplained = all(finding.cause != "setup" for finding in judged.findings)
        return carried if unexplained and reply.status in _INVALID_REQUEST else set()

    def _may_retry(self, step: Step) -> bool:
        """The plan allows one more request for each member that could be refused."""
        return self._retries.get(step.api.name, 0) < len(step.api.sampling_members)

    def _learn(self, step: Step, tried: Tuning, reply: Reply) -> None:
        if was_accepted(reply):
            refused = sorted(tried.omitted - self.tuning.omitted)
            if refused:
                listed = " and ".join(refused)
                self._omit(refused, f"Sent no {listed}: a request was accepted only without.")
            self._settled_apis.add(step.api.name)
        elif not self._may_retry(step):
            self._settled_apis.add(step.api.name)
        if reply.shows_thinking and self.tuning.sampling(("temperature",)):
            self._omit(["temperature"], "Sent no temperature: a thinking model can loop at 0.")

    def _omit(self, members: list[str], adaptation: str) -> None:
        self.tuning = self.tuning._replace(omitted=self.tuning.omitted.union(members))
        self.adaptations.append(adaptation)
