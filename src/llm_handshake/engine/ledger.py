"""The running count of requests, tokens and cost, and the progress that is shown from it."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

from ..common.redact import Redactor, printable
from ..report.model import Finding, Totals, Usage
from ..rules import blocked
from ..wire.jsontext import as_text
from ..wire.reply import Reply
from .cost import cost_of, total
from .plan import Plan, Planned


class Progress(NamedTuple):
    done: int
    planned: int
    step: str
    server_message: str  # redacted and printable, when the server turned a valid request down


class Ledger:
    def __init__(
        self, plan: Plan, redact: Redactor, progress: Callable[[Progress], None] | None = None
    ) -> None:
        self._config, self._planned = plan.config, plan.requests
        self._redact, self._progress = redact, progress
        self._started = time.perf_counter()
        self._sent = self._inference = self._done = self._unknown = 0
        self._usage: Usage | None = None
        self._assumed_cost = 0.0  # of answers without usage, at their estimated ceiling

    def sent(self, planned: Planned) -> None:
        self._sent += 1
        self._inference += planned.step.inference

    def received(self, planned: Planned, reply: Reply, findings: list[Finding]) -> None:
        self._done += 1
        if planned.step.inference and reply.status and not reply.refused:
            self._usage = total([self._usage, reply.usage])
            if reply.usage is None:
                self._unknown += 1
                self._assumed_cost += cost_of(planned.usage_ceiling, self._config.prices) or 0
        if self._progress:
            complained = blocked(findings) and (
                reply.refused or reply.error_events or reply.body.get("error")
            )
            message = (
                self._redact(as_text(reply.error.get("message"))[:4000])[:300] if complained else ""
            )
            self._progress(
                Progress(
                    self._done,
                    self._planned,
                    planned.step.name,
                    printable(" ".join(message.split())),
                )
            )

    @property
    def overspent(self) -> float | None:
        """What was spent, once it is past max_cost."""
        spent = (cost_of(self._usage, self._config.prices) or 0) + self._assumed_cost
        return (
            spent if self._config.max_cost is not None and spent > self._config.max_cost else None
        )

    def totals(self) -> Totals:
        elapsed = round((time.perf_counter() - self._started) * 1000, 1)
        cost = cost_of(self._usage, self._config.prices)
        return Totals(self._sent, self._inference, elapsed, self._usage, self._unknown, cost)
