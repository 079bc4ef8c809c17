"""Runs the shrinker on a step that was refused, as more attempts of that step."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ...findings.rule import Found
from ...http.exchange import Request
from ...report.model import Json, refused_step
from ...rules.run import COST_LIMIT
from ...wire.api import Dialect
from ...wire.jsontext import dumps
from ..judge import Judged, Minimal
from ..trial import Sending
from .answers import answer_of, may_be_chance, refusals_in
from .candidates import Candidates
from .findings import finding_of, with_end
from .shrinker import Shrunk, shrink
from .trials import Answer

_FEW_EVENTS = 4


class Explanation(NamedTuple):
    """What one search showed. A later pass uses it again."""

    shrunk: Shrunk
    findings: list[Found]
    minimal: tuple[Minimal, ...]


class Search:
    """The search for why one request was refused."""

    def __init__(
        self, dialect: Dialect, request: Request, refused: Judged, refusal: Answer, must_pass: bool
    ) -> None:
        """With `must_pass`, a refusal that no change gets round is a failure."""
        self._must_pass = must_pass
        self._dialect = dialect
        self._request = request
        self._refused = refused
        self._refusal = refusal
        self._replies = {dumps(refused.reply.asked): refused}
        self._obstacles: list[Found] = []  # what ended the search early

    def explain(
        self, budget: int, may_send: Callable[[], bool], blamed: set[str]
    ) -> Sending[Explanation]:
        """`may_send` is asked before each request, since other searches use up requests too."""
        reply = self._refused.reply
        doubt = may_be_chance(reply)
        shrinking = shrink(self._dialect, reply.asked, self._refusal, budget, blamed, doubt)
        try:
            body = next(shrinking)
            while True:
                answer = (yield from self._send(body)) if may_send() else None
                body = shrinking.send(answer)
        except StopIteration as end:
            return self._explanation(end.value)

    def try_again(self, earlier: Explanation) -> Sending[bool]:
        """Whether the same repair works again."""
        if earlier.shrunk.repaired is None:
            return True
        answer = yield from self._send(earlier.shrunk.repaired)
        return answer is not None and answer.accepted

    def outcome(self, explanation: Explanation) -> Judged:
        """The repaired request's reply counts for the step, so that a script can go on."""
        shrunk = explanation.shrunk
        if shrunk.repaired is None or not shrunk.causes:
            return self._still_refused(explanation)
        repaired = self._replies[dumps(shrunk.repaired)]
        first = self._refused.reply
        about_the_error = [one for one in self._refused.findings if one not in self._refusals]
        name = refused_step(first.step)
        findings = [*explanation.findings, *(replace(one, step=name) for one in about_the_error)]
        findings += repaired.findings
        stops = [one for one in self._obstacles if one.rule.effect == "stops"]
        findings += [one for one in stops if one not in findings]
        return repaired._replace(findings=findings, refusal=first, minimal=explanation.minimal)

    @property
    def _refusals(self) -> list[Found]:
        return refusals_in(self._refused)

    def _still_refused(self, explanation: Explanation) -> Judged:
        findings = [
            with_end(one, explanation.shrunk, self._must_pass) if one in self._refusals else one
            for one in self._refused.findings
        ]
        findings += [*explanation.findings, *self._obstacles]
        return self._refused._replace(findings=findings, minimal=explanation.minimal)

    def _form(self, body: bytes) -> Request:
        """Some requests limit their cost by hanging up. A much smaller form hangs up sooner."""
        request = self._request
        if request.hang_up_after and 2 * len(body) < len(request.body or b""):
            request = request._replace(hang_up_after=min(request.hang_up_after, _FEW_EVENTS))
        return request._replace(body=body)

    def _send(self, body: Json) -> Sending[Answer | None]:
        judged = yield self._form(dumps(body))
        if judged is None:
            return None
        self._replies[dumps(body)] = judged
        answer = answer_of(judged)
        if answer is None:
            self._obstacles += [one for one in judged.findings if one.rule.effect != "none"]
        else:
            self._obstacles += [one for one in judged.findings if one.rule is COST_LIMIT]
        return answer

    def _explanation(self, shrunk: Shrunk) -> Explanation:
        findings, minimal = [], []
        for number, cause in enumerate(shrunk.causes, 1):
            reply = self._replies[dumps(cause.minimal)].reply
            name = f"{self._refused.reply.step}-minimal-{number}"
            masked = self._request._replace(body=dumps(cause.masked)) if cause.masked else None
            findings.append(finding_of(cause, shrunk, reply.status, name))
            changed = cause.change.apply(Candidates(self._dialect.outline(cause.minimal)))
            minimal.append(Minimal(name, reply, changed, masked))
        return Explanation(shrunk, findings, tuple(minimal))
