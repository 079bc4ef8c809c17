"""The running count of requests, tokens and cost, and the progress that is shown from it."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

from ..common.redact import Redactor, printable
from ..findings.settling import blocked
from ..http.exchange import Request
from ..report.model import Totals, Usage
from ..rules.errors.complaints import was_accepted
from ..rules.errors.status import asks_to_wait
from ..wire.jsontext import as_text
from ..wire.reply import Reply
from .ceiling import Ceiling
from .cost import cost_of, total
from .judge import Judged
from .plan import Plan, Planned

_QUIET_SECONDS = 1.0  # without a reply, before the progress says what it waits for


class Progress(NamedTuple):
    done: int
    planned: int
    step: str
    server_message: str  # redacted and printable, when the server turned a valid request down
    waiting: str = ""  # what the step waits for; empty when it has ended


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
        self._last_shown = self._started
        self._requests = 0
        self._inference_requests = 0
        self._steps_done = 0
        self._usage: Usage | None = None
        self._usage_unknown = 0
        self._assumed_cost = 0.0  # of answers without usage, at their estimated ceiling

    def admit(self, planned: Planned, request: Request, conditional: bool) -> bool:
        """Counts a request that is about to be sent. False if the plan has no room for it."""
        most = planned.most_usage(request)
        if conditional:
            has_room = self._ceiling.admit_conditional(most)
        else:
            as_planned = planned.most_usage(planned.request)
            has_room = self._ceiling.admit_fixed(most.output_tokens - as_planned.output_tokens)
        if has_room:
            self._requests += 1
            self._inference_requests += planned.step.inference
        return has_room

    def count_reply(self, planned: Planned, request: Request, reply: Reply) -> None:
        # After most server errors, nothing says that the model did not run.
        is_turned_down = reply.refused and ((reply.status or 0) < 500 or asks_to_wait(reply))
        if is_turned_down and not was_accepted(reply):
            self._ceiling.give_back(planned.most_usage(request))
        if not planned.step.inference or not reply.status or reply.refused:
            return
        self._usage = total([self._usage, reply.usage])
        if reply.usage is None:
            self._usage_unknown += 1
            self._assumed_cost += cost_of(planned.most_usage(request), self._config.prices) or 0

    def show_progress(self, planned: Planned, judged: Judged) -> None:
        if not planned.step.only_if:  # the progress counts the fixed requests
            self._steps_done += 1
        if self._progress:
            self._show(planned, self._server_message(judged))

    def show_waiting(self, planned: Planned, waiting: str) -> None:
        if time.perf_counter() - self._last_shown >= _QUIET_SECONDS:
            self._show(planned, "", waiting)

    def _show(self, planned: Planned, message: str, waiting: str = "") -> None:
        self._last_shown = time.perf_counter()
        step = planned.step.name
        progress = Progress(self._steps_done, self._planned_requests, step, message, waiting)
        if self._progress:
            self._progress(progress)

    def _server_message(self, judged: Judged) -> str:
        reply = judged.reply
        has_error = reply.refused or reply.error_events or reply.body.get("error")
        if not (has_error and blocked(judged.findings)):
            return ""
        # Redact before shortening, so that no part of a key is left at the end.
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
