"""A rule's declaration, and a finding that still knows its rule."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from itertools import islice
from typing import Literal, NamedTuple

from ..report.model import Cause, Finding, Severity

# What a finding means for the rest of the run.
Effect = Literal[
    "none",
    "blocks",  # there is no usable reply, so probes that need this one are skipped
    "absent",  # the API is not served, so this probe is skipped too
    "stops_if_first",  # as "blocks"; after a model's first request, that model gets no more
    "stops_if_plain",  # the same, if that first request used no feature that could be the cause
    "stops",  # nothing more is sent
]

SSE = "https://html.spec.whatwg.org/multipage/server-sent-events.html#parsing-an-event-stream"
HTTP = "https://www.rfc-editor.org/rfc/rfc9110"
HTTP1 = "https://www.rfc-editor.org/rfc/rfc9112"
JSON = "https://www.rfc-editor.org/rfc/rfc8259"

MAX_FINDINGS = 20_000  # from one walk over a reply's events or members; more would say the same


def openapi(schema: str) -> str:
    return f"OpenAI's OpenAPI document, {schema}"


class Rule(NamedTuple):
    code: str
    severity: Severity
    cause: Cause
    message: str
    why: str
    fix: str
    bad: str
    good: str
    source: str
    effect: Effect = "none"
    hides: tuple[str, ...] = ()  # codes that are only its symptoms when a probe has both
    any_client: bool = False  # it affects every client

    def at(
        self,
        path: str = "",
        expected: str = "",
        seen: str = "",
        event: int | None = None,
        step: str = "",
    ) -> Found:
        """A finding of this rule. One over several replies gives the `step` of the faulty one."""
        return Found(
            self.code,
            self.severity,
            self.cause,
            self.message,
            path,
            expected,
            seen,
            self.fix,
            event=event,
            any_client=self.any_client or self.cause == "setup",
            rule=self,
            step=step,
        )


@dataclass(frozen=True, kw_only=True)
class Found(Finding):
    """A finding during a run. The two added members are not saved."""

    rule: Rule = field(repr=False, compare=False)
    step: str = ""  # the name of the request whose reply shows it

    def for_report(self) -> Finding:
        return Finding(**{member.name: getattr(self, member.name) for member in fields(Finding)})


Findings = Iterator[Found]


class Topic:
    """The rules of one module, under the title that the manual gives them."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.rules: list[Rule] = []

    def rule(
        self,
        code: str,
        severity: Severity,
        cause: Cause,
        message: str,
        *,
        why: str,
        fix: str,
        bad: str,
        good: str,
        source: str,
        effect: Effect = "none",
        hides: tuple[str, ...] = (),
        any_client: bool = False,
    ) -> Rule:
        declared = Rule(
            code, severity, cause, message, why, fix, bad, good, source, effect, hides, any_client
        )
        self.rules.append(declared)
        return declared


def bounded(findings: Findings) -> Findings:
    """For a check that walks all of a long reply, so that later checks still get their turn."""
    return islice(findings, MAX_FINDINGS)
