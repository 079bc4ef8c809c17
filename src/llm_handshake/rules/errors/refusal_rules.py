"""Features: the optional parts of a request that a server may refuse.

Each API has a features.py, with a rule for each refusal. Its table `NAMEABLE` lists the features
that an error can name, the most specific first. A probe says which feature it tests in its
`Expectation`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...findings.rule import Rule, Topic, openapi
from ...report.model import Severity
from ...wire.ask import Ask
from ...wire.expectation import Feature

TOPIC = Topic("Refusals", order=2)

REQUEST_REJECTED = TOPIC.rule(
    "request_rejected",
    "fail",
    "rejected",
    "The server refuses the request.",
    why="Applications that send it will fail. A member is named only when the server's error "
    "names it, or when a probe added nothing else to its request.",
    fix="Read the server's message with --evidence.",
    bad="400 Bad Request",
    good="200 OK",
    source=openapi("the request's schema"),
    effect="blocks",
)
FEATURE_REJECTED = TOPIC.rule(
    "feature_rejected",
    "warn",
    "rejected",
    "The server refuses a request with several optional features, and does not say which one.",
    why="Applications that use the refused feature get an error that does not help them.",
    fix="Read the server's message with --evidence, or send the request again with fewer members.",
    bad='400 {"error": {"message": "Bad request"}}',
    good='200 OK, or a 400 with "param": "seed"',
    source=openapi("Error.param"),
    effect="blocks",
)


def several(label: str, *members: str) -> Feature:
    """For a probe that adds more than one feature, so that only the error can say which."""
    return Feature(FEATURE_REJECTED, label, members)


def refusal_rule(
    topic: Topic,
    code: str,
    label: str,
    *,
    fix: str,
    source: str,
    workaround: str = "",
    about: str | None = None,
    severity: Severity = "warn",
    why: str = "It is part of the API, so applications that use it get an error.",
) -> Rule:
    """Declares the rule for the refusal of one feature."""
    return topic.rule(
        code,
        severity,
        "rejected",
        f"The server refuses {label}.",
        why=why,
        fix=fix,
        workaround=workaround,
        about=about,
        bad=f"400 for a request with {label}",
        good="200 OK",
        source=source,
        effect="blocks",
    )


def feature(
    topic: Topic,
    code: str,
    label: str,
    members: tuple[str, ...],
    *,
    wording: str = "",
    is_in: Callable[[Ask], object] = bool,
    **of_the_rule: Any,
) -> Feature:
    """Declares a feature together with the rule for its refusal."""
    return Feature(refusal_rule(topic, code, label, **of_the_rule), label, members, wording, is_in)
