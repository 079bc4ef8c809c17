"""What a rule is, and how a finding describes a reply without quoting it."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from ..report.model import Cause, Finding, Severity

Findings = Iterator[Finding]

# What a finding means for the rest of the run.
Effect = Literal[
    "none",
    "blocks",  # there is no usable reply: probes that need this one are skipped
    "absent",  # the API is not served: this probe is skipped too, with the message as the reason
    "stops_if_first",  # as "blocks"; on the first request to a model, nothing more is sent to that model
    "stops_if_plain",  # the same, if that first request asked for no feature that could be the cause
    "stops",  # nothing more is sent
]

SSE = "https://html.spec.whatwg.org/multipage/server-sent-events.html#parsing-an-event-stream"
HTTP = "https://www.rfc-editor.org/rfc/rfc9110"
HTTP1 = "https://www.rfc-editor.org/rfc/rfc9112"
JSON = "https://www.rfc-editor.org/rfc/rfc8259"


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
    any_client: bool = False  # wrong whatever the client
    topic: str = ""  # the module that declares it

    def at(
        self,
        path: str = "",
        expected: str = "",
        seen: str = "",
        event: int | None = None,
        request: int = 0,
    ) -> Finding:
        """A finding of this rule. A rule over several replies gives `request`, the position of the one at fault."""
        return Finding(
            self.code,
            self.severity,
            self.cause,
            self.message,
            path,
            expected,
            seen,
            self.fix,
            request=request,
            event=event,
            any_client=self.any_client or self.cause == "setup",
        )


MAX_FINDINGS = 20_000  # of one pass over a reply's events or members; the rest would say the same


def bounded(findings: Findings) -> Findings:
    """For a check that goes through all of a long reply, so that the checks after it still get their turn."""
    return islice(findings, MAX_FINDINGS)


RULES: dict[str, Rule] = {}  # of the topics imported so far; `catalogue()` has them all


def rule(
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
    if code in RULES:
        raise ValueError(f"two rules have the code {code}")
    topic = sys._getframe(1).f_globals["__name__"]  # as namedtuple finds its module
    RULES[code] = Rule(
        code,
        severity,
        cause,
        message,
        why,
        fix,
        bad,
        good,
        source,
        effect,
        hides,
        any_client,
        topic,
    )
    return RULES[code]


class Absent:
    """The value of a member that is not there, as against one that is null."""


ABSENT = Absent()

_KINDS = {
    Absent: "absent",
    type(None): "null",
    bool: "a boolean",
    int: "an integer",
    float: "a number",
}
_KEYWORD = re.compile(r"((application|text|audio|image|binary)/)?[a-z][a-z_.-]{0,31}|[A-Z_]{1,12}")


def kind_of(value: Any) -> str:
    """A value's type in words. Reports never quote a reply."""
    for kind, name in ((str, "string"), (list, "array"), (dict, "object")):
        if type(value) is kind:
            return f"an empty {name}" if not value else f"a {name}" if kind is str else f"an {name}"
    return _KINDS[type(value)]


def keyword(value: Any) -> str:
    """A value that should be one of a few words or a small number: itself if it looks like one, else its type."""
    if type(value) is str and _KEYWORD.fullmatch(value):
        return f'"{value}"'
    if type(value) in (int, float) and abs(value) < 10**15:
        return str(value)
    return kind_of(value)
