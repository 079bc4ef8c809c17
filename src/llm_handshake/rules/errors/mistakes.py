"""How a request that is wrong on purpose is refused."""

from __future__ import annotations

from ...findings.rule import HTTP, Findings, Found, Topic, openapi
from ...wire.expectation import Mistake
from ...wire.reply import Reply
from ..http.framing import carries_error, error_with_200
from .envelope import check_envelope
from .status import KEY_REJECTED, REDIRECTED, throttled

TOPIC = Topic("Requests that are wrong on purpose", order=6)

UNKNOWN_MODEL = "llm-handshake-no-such-model"
WRONG_KEY = "sk-invalid-llm-handshake"


UNKNOWN_MODEL_ANSWERED = TOPIC.rule(
    "unknown_model_answered",
    "fail",
    "server",
    "A model that does not exist gets an answer.",
    why="The model parameter is ignored, so a typo or a routing mistake gets another model.",
    fix="Answer 404 for a model that is not served. "
    "On a one-model server that does this by design, --ignore it.",
    workaround="Check the model's name against GET /models.",
    bad='"model": "no-such-model" gets 200',
    good='404 {"error": {"code": "model_not_found"}}',
    source=openapi("CreateChatCompletionRequest.model"),
    any_client=True,
)
INVALID_ACCEPTED = TOPIC.rule(
    "invalid_request_accepted",
    "warn",
    "server",
    "An invalid request gets an answer.",
    why="A caller with a bug pays for a meaningless reply, and gets no error.",
    fix="Validate the request, and refuse it with a 400.",
    bad='"messages": [] gets 200',
    good="400 with a message that names messages",
    source=openapi("CreateChatCompletionRequest.messages"),
)
WRONG_KEY_ACCEPTED = TOPIC.rule(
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
WRONG_KEY_STATUS = TOPIC.rule(
    "wrong_key_status",
    "warn",
    "server",
    "A wrong key is refused with a status other than 401 or 403.",
    why="SDKs raise the wrong kind of error, so applications do not ask for a new key.",
    fix="Answer 401 when the key is wrong.",
    workaround="Do not rely on the SDK's AuthenticationError.",
    bad="400 Bad Request",
    good="401 Unauthorized",
    source=HTTP,
)
KEY_ECHOED = TOPIC.rule(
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
MISTAKE_AS_5XX = TOPIC.rule(
    "client_mistake_as_5xx",
    "warn",
    "server",
    "The caller's mistake is reported as a server error.",
    why="SDKs retry a 5xx and monitoring counts it as an outage, though it can never succeed.",
    fix="Answer a request that is wrong with a 4xx.",
    workaround="Read the message of a 5xx before you retry it.",
    bad="malformed JSON gets 500",
    good="400 Bad Request",
    source=HTTP,
)


_ACCEPTED = {Mistake.UNKNOWN_MODEL: UNKNOWN_MODEL_ANSWERED, Mistake.WRONG_KEY: WRONG_KEY_ACCEPTED}


def mistake_to_judge(reply: Reply) -> Mistake | None:
    """What was wrong with the request on purpose, unless the server may answer it and did."""
    mistake = reply.expected.mistake
    if mistake is Mistake.NO_DOCUMENTS and not reply.refused:
        return None
    return mistake


def check_mistake(reply: Reply, mistake: Mistake) -> Findings:
    seen = f"HTTP {reply.status or 200} for {mistake.value}"
    if reply.refused:
        yield from _check_refused_mistake(reply, mistake, seen)
    elif carries_error(reply):
        yield from error_with_200(reply)
    else:
        rule = _ACCEPTED.get(mistake, INVALID_ACCEPTED)
        yield rule.at("status", "a 4xx status", seen)


def key_echoed() -> Found:
    return KEY_ECHOED.at("error.message", "part of the key at most", "all of it")


def _check_refused_mistake(reply: Reply, mistake: Mistake, seen: str) -> Findings:
    status = reply.status or 0
    setup = REDIRECTED if status < 400 else throttled(reply)
    if setup:
        yield setup.at("status", "a 4xx status", seen)
        return
    # Some gateways answer 401 for a model that the key may not use.
    if status == 401 and mistake not in (Mistake.WRONG_KEY, Mistake.UNKNOWN_MODEL):
        yield KEY_REJECTED.at("status", "HTTP 400", seen)
        return
    if status >= 500:
        yield MISTAKE_AS_5XX.at("status", "a 4xx status", seen)
    elif mistake is Mistake.WRONG_KEY and status not in (401, 403):
        yield WRONG_KEY_STATUS.at("status", "HTTP 401", seen)
    if WRONG_KEY.encode() in reply.exchange.body:
        yield key_echoed()
    yield from check_envelope(reply)
