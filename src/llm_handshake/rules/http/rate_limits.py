"""The headers that tell a client how fast it may send."""

from __future__ import annotations

import re

from ...findings.rule import HTTP, Findings, Topic
from ...wire.reply import Reply

TOPIC = Topic("Rate-limit headers")

RATE_LIMIT_HEADER = TOPIC.rule(
    "rate_limit_header",
    "warn",
    "server",
    "A rate-limit header cannot be read, or contradicts another.",
    why="Clients that pace themselves by these headers throw, or wait for the wrong time.",
    fix="Send counts as numbers, remaining no more than the limit, "
    "and Retry-After as seconds or an HTTP date.",
    bad="x-ratelimit-remaining-requests: undefined",
    good="x-ratelimit-remaining-requests: 59",
    source=HTTP,
)

_NUMBER = r"-?\d{1,18}(\.\d{1,18})?"  # some gateways send -1 for no limit
# A pattern for the header's name, a pattern for its value, and that value in words.
_HEADER_FORMS = (
    (r"x-ratelimit-(limit|remaining)-(requests|tokens)", _NUMBER, "a number"),
    (
        r"x-ratelimit-reset-(requests|tokens)",
        rf"({_NUMBER}(ms|[dhms])?){{1,4}}|\d{{4}}-\d\d-\d\dT.*",
        "a duration",
    ),
    (
        r"retry-after",
        r"\d+(\.\d+)?|\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT",
        "seconds or an HTTP date",
    ),
)


def check(reply: Reply) -> Findings:
    for name, value in reply.headers.items():
        if name.startswith(("x-ratelimit", "retry-")):
            yield from _check_form(name, value)
    for unit in ("requests", "tokens"):
        limit = reply.headers.get(f"x-ratelimit-limit-{unit}", "")
        left = reply.headers.get(f"x-ratelimit-remaining-{unit}", "")
        are_numbers = re.fullmatch(_NUMBER, limit) and re.fullmatch(_NUMBER, left)
        if are_numbers and 0 <= float(limit) < float(left):
            yield RATE_LIMIT_HEADER.at(f"x-ratelimit-remaining-{unit}", f"at most {limit}", left)


def _check_form(name: str, value: str) -> Findings:
    for names, form, expected in _HEADER_FORMS:
        if re.fullmatch(names, name) and not re.fullmatch(form, value[:100]):
            yield RATE_LIMIT_HEADER.at(name, expected, "other text")
