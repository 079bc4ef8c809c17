"""How a request that is wrong on purpose is turned down, and rate-limit headers."""

from __future__ import annotations

import re
from typing import Literal

from ..wire.jsontext import loads_or_none
from ..wire.reply import Reply
from .envelope import check_envelope
from .framing import carries_error, error_with_200
from .rule import HTTP, Findings, openapi, rule
from .status import KEY_REJECTED, REDIRECTED, throttled

UNKNOWN_MODEL = "llm-handshake-no-such-model"
WRONG_KEY = "sk-invalid-llm-handshake"

Mistake = Literal["malformed JSON", "an invalid request", "an unknown model", "a wrong key"]

UNKNOWN_MODEL_ANSWERED = rule(
    "unknown_model_answered",
    "fail",
    "server",
    "A model that does not exist gets an answer.",
    why="The model parameter is ignored, so a typo or a routing mistake silently gets another model.",
    fix="Answer 404 for a model that is not served. On a one-model server that does this by design, --ignore it.",
    bad='"model": "no-such-model" gets 200',
    good='404 {"error": {"code": "model_not_found"}}',
    source=openapi("CreateChatCompletionRequest.model"),
    any_client=True,
)
INVALID_ACCEPTED = rule(
    "invalid_request_accepted",
    "warn",
    "server",
    "An invalid request gets an answer.",
    why="A bug in the caller produces a paid, meaningless reply in place of an error.",
    fix="Validate the request, and refuse it with a 400.",
    bad='"messages": [] gets 200',
    good="400 with a message that names messages",
    source=openapi("CreateChatCompletionRequest.messages"),
)
WRONG_KEY_ACCEPTED = rule(
    "wrong_key_accepted",
    "warn",
    "server",
    "A wrong key is accepted.",
    why="Anyone who can reach the server can use it.",
    fix="Turn authentication on. If the server is open by design, run with --no-auth.",
    bad="a made-up key gets 200",
    good="401 Unauthorized",
    source=HTTP,
)
WRONG_KEY_STATUS = rule(
    "wrong_key_status",
    "warn",
    "server",
    "A wrong key is refused with a status other than 401 or 403.",
    why="SDKs raise the wrong kind of error, so applications do not ask for a new key.",
    fix="Answer 401 when the key is wrong.",
    bad="400 Bad Request",
    good="401 Unauthorized",
    source=HTTP,
)
KEY_ECHOED = rule(
    "key_echoed",
    "warn",
    "server",
    "A refused key is repeated whole in the error.",
    why="A real key that was sent to the wrong place ends up in logs and bug reports.",
    fix="Show a few of its characters at most.",
    bad='"Incorrect API key: sk-abcdef123456"',
    good='"Incorrect API key: sk-ab***56"',
    source=HTTP,
)
MISTAKE_AS_5XX = rule(
    "client_mistake_as_5xx",
    "warn",
    "server",
    "The caller's mistake is reported as a server error.",
    why="SDKs retry a 5xx and monitoring counts it as an outage, though it can never succeed.",
    fix="Answer a request that is wrong with a 4xx.",
    bad="malformed JSON gets 500",
    good="400 Bad Request",
    source=HTTP,
)
RATE_LIMIT_HEADER = rule(
    "rate_limit_header",
    "warn",
    "server",
    "A rate-limit header cannot be read, or contradicts another.",
    why="Clients that pace themselves by these headers throw, or wait for the wrong time.",
    fix="Send counts as numbers, remaining no more than the limit, and Retry-After as seconds or an HTTP date.",
    bad="x-ratelimit-remaining-requests: undefined",
    good="x-ratelimit-remaining-requests: 59",
    source=HTTP,
)

_NUMBER = r"-?\d{1,18}(\.\d{1,18})?"  # some gateways send -1 for no limit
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


def mistake_in(reply: Reply) -> Mistake | None:
    """What is wrong with the request, read from the request itself so that a saved one is judged alike."""
    request = reply.exchange.request
    if reply.api == "rerank" and reply.refused and reply.asked.get("documents") == []:
        return "an invalid request"  # a server may also take it, and answer with no results
    if request is None or reply.api != "chat":
        return None
    if request.key is not None:
        return "a wrong key"
    if request.body and not reply.asked and loads_or_none(request.body) is None:
        return "malformed JSON"
    if reply.asked.get("model") == UNKNOWN_MODEL:
        return "an unknown model"
    return "an invalid request" if reply.asked and not reply.asked.get("messages") else None


def check_mistake(reply: Reply) -> Findings:
    mistake, status = mistake_in(reply), reply.status or 0
    seen = f"HTTP {status or 200} for {mistake}"
    if not reply.refused:
        accepted = {"an unknown model": UNKNOWN_MODEL_ANSWERED, "a wrong key": WRONG_KEY_ACCEPTED}
        if carries_error(reply):
            yield from error_with_200(reply)
        else:
            yield accepted.get(mistake or "", INVALID_ACCEPTED).at("status", "a 4xx status", seen)
    elif setup := throttled(reply) or (REDIRECTED if status < 400 else None):
        yield setup.at("status", "a 4xx status", seen)
    elif status == 401 and mistake in ("malformed JSON", "an invalid request"):
        yield KEY_REJECTED.at("status", "HTTP 400", seen)
    else:
        if status >= 500:
            yield MISTAKE_AS_5XX.at("status", "a 4xx status", seen)
        elif mistake == "a wrong key" and status not in (401, 403):
            yield WRONG_KEY_STATUS.at("status", "HTTP 401", seen)
        if WRONG_KEY.encode() in reply.exchange.body:
            yield KEY_ECHOED.at("error.message", "part of the key at most", "all of it")
        yield from check_envelope(reply)


def check_rate_limit_headers(reply: Reply) -> Findings:
    headers = {
        name: value
        for name, value in reply.headers.items()
        if name.startswith(("x-ratelimit", "retry-"))
    }
    for name, value in headers.items():
        for names, form, expected in _HEADER_FORMS:
            if re.fullmatch(names, name) and not re.fullmatch(form, value[:100]):
                yield RATE_LIMIT_HEADER.at(name, expected, "other text")
    for unit in ("requests", "tokens"):
        limit, left = (
            headers.get(f"x-ratelimit-{part}-{unit}", "") for part in ("limit", "remaining")
        )
        if (
            re.fullmatch(_NUMBER, limit)
            and re.fullmatch(_NUMBER, left)
            and 0 <= float(limit) < float(left)
        ):
            yield RATE_LIMIT_HEADER.at(f"x-ratelimit-remaining-{unit}", f"at most {limit}", left)
