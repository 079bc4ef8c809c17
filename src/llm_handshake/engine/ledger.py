"""The running count of requests, tokens and cost, and the progress that is shown from it."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

from ..common.redact import Redactor, printable
from ..findings.settling import blocked
from ..http.exchange import Request
from ..probes.step import Step
from ..report.model import Totals, Usage
from ..rules.errors.complaints import was_accepted
from ..wire.jsontext import as_text
from ..wire.reply import Reply
from .ceiling import Ceiling
from .cost import cost_of, total
from .judge import Judged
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
        self._config = plan.config
        self._planned_requests = plan.requests
        self._ceiling = Ceiling(plan)
        self._redact = redact
        self._progress = progress
        self._started = time.perf_counter()
        self._requests = 0
        self._inference_requests = 0
        self._steps_done = 0
        self._usage: Usage | None = None
        self._usage_unknown = 0
        self._assumed_cost = 0.0  # of answers without usage, at their estimated ceiling

    def admit(self, step: Step, request: Request, conditional: bool) -> bool:
        """Counts a request that is about to be sent. False if the plan has no room for it."""
        if not self._ceiling.admit(step.api.most_output_tokens(request), conditional):
            return False
        self._requests += 1
        self._inference_requests += step.inference
        return True

    def count_reply(self, planned: Planned, reply: Reply) -> None:
        if reply.refused and not was_accepted(reply):
            self._ceiling.give_back(planned.output_tokens)
        if not planned.step.inference or not reply.status or reply.refused:
            return
        self._usage = total([self._usage, reply.usage])
        if reply.usage is None:
            self._usage_unknown += 1
            self._assumed_cost += cost_of(planned.usage_ceiling, self._config.prices) or 0

    def show_progress(self, planned: Planned, judged: Judged) -> None:
        self._steps_done += 1
        if self._progress:
            message = self._server_message(judged)
            self._progress(
                Progress(self._steps_done, self._planned_requests, planned.step.name, message)
            )

    def _server_message(self, judged: Judged) -> str:
        reply = judged.reply
        has_error = reply.refused or reply.error_events or reply.body.get("error")
        if not (has_error and blocked(judged.findings)):
            return ""
        # Redacted before the short cut, so that no part of a key is left at its end.
        message = self._redact(as_text(reply.error.get("message"))[:4000])[:300]
        return printable(" ".join(message.split()))

    @property
    def overspent(self) -> float | None:
        """What was spent, once that is past max_cost."""
        spent = (cost_of(self._usage, self._config.prices) or 0) + self._assumed_cost
        if self._config.max_cost is None or spent <= self._config.max_cost:
            return None
        return spent

    def totals(self) -> Totals:
        return Totals(
            requests=self._requests,
            inference_requests=self._inference_requests,
            duration_ms=round((time.perf_counter() - self._started) * 1000, 1),
            usage=self._usage,
            usage_unknown=self._usage_unknown,
            cost=cost_of(self._usage, self._config.prices),
        )
