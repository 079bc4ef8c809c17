"""An error status which says that an optional API is not offered at all."""

from __future__ import annotations

import re

from ...findings.rule import HTTP, Found, Rule, Topic
from ...wire.reply import Reply
from .complaints import complaint
from .refusals import named_feature
from .status import NOT_THERE, is_about_the_model, names_a_part

# OpenAI says so of a chat model at /completions: the model exists, and this API is not for it.
_NOT_FOR_THIS_MODEL = re.compile(
    r"(not|n't|un) ?support.{0,60}(endpoint|responses|completions|\bapi\b)"
)
_NO_SUCH_ROUTE = re.compile(r"\b(unexpected|unknown|no such) (endpoint|route)\b")
_SWITCHED_OFF = re.compile(r"\b(api|endpoint) is (only|not) (available|enabled)")


def absent_rule(topic: Topic, code: str, what: str) -> Rule:
    """Declares the rule that an optional API gives as its `absent`."""
    return topic.rule(
        code,
        "note",
        "rejected",
        f"The server does not offer {what}.",
        why="It is optional, so its probes are skipped. "
        "Applications that depend on it cannot use this server.",
        fix="If you need it, turn it on. Use --require to make its absence a failure.",
        bad="404, 405, 410 or 501",
        good="200 OK",
        source=HTTP,
        effect="absent",
    )


def check(reply: Reply) -> Found | None:
    """The finding, if the error is about the route as a whole and not about this request."""
    if reply.answered or reply.status is None:
        return None
    rule = reply.api.rule_if_absent(reply)
    if rule is None or not _is_about_the_route(reply):
        return None
    return rule.at("status", "HTTP 200", f"HTTP {reply.status}")


def _is_about_the_route(reply: Reply) -> bool:
    status = reply.status
    text = complaint(reply)
    if not reply.refused:  # LM Studio answers 200 for a route that it does not have
        return bool(_NO_SUCH_ROUTE.search(text)) and "error" in reply.body
    if status == 501:
        return reply.expected.tests is None and named_feature(reply) is None
    if status in (400, 404) and is_about_the_model(reply) and _NOT_FOR_THIS_MODEL.search(text):
        return reply.api.needs_own_models and not names_a_part(reply)
    if status == 400:
        return bool(_SWITCHED_OFF.search(text))
    return status in NOT_THERE and not is_about_the_model(reply) and not names_a_part(reply)
