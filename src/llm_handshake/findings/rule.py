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
    "transient",  # this probe is lost, and the others go on; three in a row stop the run
    "stops",  # nothing more is sent
]

SSE = "https://html.spec.whatwg.org/multipage/server-sent-events.html#parsing-an-event-stream"
HTTP = "https://www.rfc-editor.org/rfc/rfc9110"
HTTP1 = "https://www.rfc-editor.org/rfc/rfc9112"
JSON = "https://www.rfc-editor.org/rfc/rfc8259"

MAX_FINDINGS = 20_000  # from one walk over a reply's events or members; more would say the same
MAX_TOPIC_FINDINGS = 3 * MAX_FINDINGS  # from the check of one topic, which may make several walks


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
    topic: str  # its title
    effect: Effect = "none"
    any_client: bool = False  # it affects every client
    workaround: str = ""  # what the application's author can do; `fix` is for the server's
    about: str | None = None  # the one capability that it harms, wherever it is seen
    # findings/settling.py explains the other members.
    loses_content: bool = False  # part of the reply could not be read
    needs_content: bool = False  # it is about what a reply lacks, or about what it means
    inconclusive: bool = False  # it says only that the probe could prove nothing
    hides: tuple[Rule, ...] = ()  # other rules that are only its symptoms
    symptom_of: tuple[Rule, ...] = ()  # the reverse, for a cause whose module cannot import it

    def at(
        self,
        path: str = "",
        expected: str = "",
        seen: str = "",
        event: int | None = None,
        step: str = "",
        against: str = "",
    ) -> Found:
        """A finding of this rule. One over several replies gives the `step` of the faulty one.

        `against` is the step that it was compared with: by default, its script's first other step.
        """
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
            workaround=self.workaround,
            about=self.about,
            rule=self,
            step=step,
            against=against,
        )


@dataclass(frozen=True, kw_only=True)
class Found(Finding):
    """A finding during a run. The added members are not saved."""

    rule: Rule = field(repr=False, compare=False)
    step: str = ""  # the name of the request whose reply shows it
    against: str = field(default="", compare=False)  # and of the one that it was compared with
    # If another probe has a finding of one of these rules, this one has the same cause.
    same_as: tuple[Rule, ...] = field(default=(), repr=False, compare=False)
    of_agent: bool = False  # it holds its effect on a coding agent, and none on the SDKs

    def for_report(self) -> Finding:
        return Finding(**{member.name: getattr(self, member.name) for member in fields(Finding)})


Findings = Iterator[Found]


class Topic:
    """The rules of one module, under the title that the manual gives them.

    With `needs_content`, all of its rules have that property, except those about a refusal.
    The manual sorts the topics of one folder by `order`.
    """

    def __init__(self, title: str, needs_content: bool = False, order: int = 9) -> None:
        self.title = title
        self.order = order
        self.needs_content = needs_content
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
        any_client: bool = False,
        workaround: str = "",
        about: str | None = None,
        loses_content: bool = False,
        needs_content: bool = False,
        inconclusive: bool = False,
        hides: tuple[Rule, ...] = (),
        symptom_of: tuple[Rule, ...] = (),
    ) -> Rule:
        declared = Rule(
            code=code,
            severity=severity,
            cause=cause,
            message=message,
            why=why,
            fix=fix,
            bad=bad,
            good=good,
            source=source,
            topic=self.title,
            effect=effect,
            any_client=any_client,
            workaround=workaround,
            about=about,
            loses_content=loses_content,
            needs_content=needs_content or (self.needs_content and cause != "rejected"),
            inconclusive=inconclusive or cause == "model",
            hides=hides,
            symptom_of=symptom_of,
        )
        self.rules.append(declared)
        return declared


def bounded(findings: Findings) -> Findings:
    """For a check that walks all of a long reply, so that later checks still get their turn."""
    return islice(findings, MAX_FINDINGS)
