"""Decides which refusals of a run are shrunk, and shares the plan's requests among them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..probes.step import Step
from ..rules.errors.overflow import check_room
from ..rules.errors.status import is_too_long
from ..wire.api import Dialect
from .judge import Judged
from .trial import Attempts

if TYPE_CHECKING:
    from .shrinking.attempts import Explanation

FOR_ONE_REFUSAL = 40  # requests
FOR_A_RUN = 120


def can_shrink(step: Step) -> bool:
    return step.shrink and isinstance(step.api, Dialect)


class Explaining:
    def __init__(self) -> None:
        self._left = FOR_A_RUN
        self._earlier: dict[str, Explanation] = {}  # by step, for the later passes
        self._blamed: set[str] = set()  # the kinds of piece that were causes

    def after(self, step: Step, attempts: Attempts) -> Attempts:
        """The step's attempts, and then the smaller forms of it if it is still refused."""
        judged = yield from attempts
        if judged.reply.answered or not can_shrink(step):
            return judged
        if is_too_long(judged.reply) and not step.size_matters:
            return judged
        too_small = list(check_room(judged.reply, step.least_context))
        if too_small:
            return judged._replace(findings=too_small)
        return (yield from self._shrink(step, judged))

    def _take_request(self) -> bool:
        """One at a time, so that searches that run side by side each get what they need."""
        self._left -= 1
        return self._left >= 0

    def _shrink(self, step: Step, refused: Judged) -> Attempts:
        # Imported late: most runs shrink nothing.
        from .shrinking.answers import answer_of
        from .shrinking.attempts import Search

        refusal = answer_of(refused)
        request = refused.reply.exchange.request
        is_invalid = any(finding.cause == "request" for finding in refused.findings)
        if refusal is None or refusal.accepted or is_invalid:
            return refused
        assert request and isinstance(step.api, Dialect)
        search = Search(step.api, request, refused, refusal, must_pass=step.private)
        explanation = self._earlier.get(step.name)
        if explanation is None:
            explanation = yield from search.explain(
                FOR_ONE_REFUSAL, self._take_request, self._blamed
            )
            if explanation.findings:
                self._earlier[step.name] = explanation
        else:
            still_works = yield from search.try_again(explanation)
            if not still_works:
                return refused
        return search.outcome(explanation)
