"""An error status for a request that was meant to succeed.

`check` tries the causes in this order, and the first that fits is the finding:

1. The model ran, and the server turned its output into an error.
2. The user's setup: the quota, the key, the base URL, the model's name or the token limit.
3. An error of the server itself.
4. A refusal of something in the request. refusals.py finds the part.

mistakes.py judges the requests that are wrong on purpose.
"""

from __future__ import annotations

import re

from ...findings.rule import HTTP, Findings, Found, Rule, Topic, openapi
from ...wire.expectation import Feature
from ...wire.reply import Reply
from ..http.connection import PROXY
from ..http.framing import is_web_page
from ..turn.answer import REASONING_BUDGET
from . import refusals
from .complaints import OUTPUT_DISCARDED, complaint, output_was_discarded, ran_out_of_tokens
from .envelope import check_envelope
from .refusal_rules import REQUEST_REJECTED
from .throttling import NO_CREDIT, is_busy, is_out_of_quota

TOPIC = Topic("Error statuses", order=1)

KEY_REJECTED = TOPIC.rule(
    "key_rejected",
    "fail",
    "setup",
    "The server wants a key, or does not accept this one.",
    why="Nothing can be judged without access.",
    fix="Check the variable named by --api-key-env. "
    "Azure takes the key with --auth-header api-key.",
    bad="401 Unauthorized",
    good="200 OK",
    source=HTTP,
    effect="stops_if_first",
)
FORBIDDEN = TOPIC.rule(
    "access_denied",
    "fail",
    "setup",
    "The key is not allowed to make this request.",
    why="The account, the key's scope or the region does not permit this request.",
    fix="Check the key's permissions for this model and route.",
    bad="403 Forbidden",
    good="200 OK",
    source=HTTP,
    effect="stops_if_plain",
)
BLOCK_PAGE = TOPIC.rule(
    "cdn_blocked",
    "fail",
    "setup",
    "A CDN or firewall answered with a block page.",
    why="The request did not reach the API. Such filters often check User-Agent or address.",
    fix="Exempt the API's paths from the bot filter, or try --header 'User-Agent: ...'.",
    bad="403 with an HTML page",
    good="the API's own JSON",
    source=HTTP,
    effect="stops_if_first",
)
QUOTA = TOPIC.rule(
    "quota_exhausted",
    "fail",
    "setup",
    "The account has no credit or quota left.",
    why="Every further request would be refused, so the run stops.",
    fix="Add credit, or raise the quota or wait until it is renewed. Then run again.",
    bad='429 {"error": {"code": "insufficient_quota"}}',
    good="200 OK",
    source=HTTP,
    effect="stops",
)
RATE_LIMITED = TOPIC.rule(
    "rate_limited",
    "fail",
    "setup",
    "The server is rate-limiting these requests.",
    why="A wait did not help, or would have been too long. "
    "Without Retry-After, clients must guess the wait.",
    fix="Wait, then run again, with fewer probes if necessary.",
    bad="429 Too Many Requests",
    good="200 OK",
    source="https://www.rfc-editor.org/rfc/rfc6585",
    effect="transient",
)
UNAVAILABLE = TOPIC.rule(
    "server_unavailable",
    "fail",
    "setup",
    "The server, or the one behind its gateway, is not available.",
    why="It is down, overloaded or still loading the model.",
    fix="Wait until it is up, or check the gateway's upstream settings.",
    bad="502, 503, 504 or 529",
    good="200 OK",
    source=HTTP,
    effect="transient",
)
REDIRECTED = TOPIC.rule(
    "redirected",
    "fail",
    "setup",
    "The server redirects this request.",
    why="Redirects are not followed: they can turn a POST into a GET, "
    "and carry the key to another host.",
    fix="Give the final address as --base-url. The usual cause is http for https, or a login page.",
    bad="301 Moved Permanently",
    good="200 OK",
    source=HTTP,
    effect="stops_if_first",
)
ROUTE_NOT_FOUND = TOPIC.rule(
    "route_not_found",
    "fail",
    "setup",
    "The route does not exist below this base URL.",
    why="Each route is appended to the base URL exactly as it is given.",
    fix="Check --base-url: it usually ends in /v1.",
    bad="http://localhost:11434",
    good="http://localhost:11434/v1",
    source=HTTP,
    effect="stops_if_first",
)
MODEL_REJECTED = TOPIC.rule(
    "model_rejected",
    "fail",
    "setup",
    "The server does not have this model.",
    why="Nothing can be judged without a model that answers.",
    fix="Pass an id from the server's /models list.",
    bad='404 {"error": {"code": "model_not_found"}}',
    good="200 OK",
    source=openapi("Error"),
    effect="stops_if_first",
)
TOKEN_FIELD_REJECTED = TOPIC.rule(
    "token_field_rejected",
    "fail",
    "setup",
    "The server refuses this token-limit field or its value.",
    why="Some models take only one of max_tokens and max_completion_tokens.",
    fix="Send the other one of max_tokens and max_completion_tokens, or another value.",
    bad='"max_tokens": 128 for a reasoning model',
    good='"max_completion_tokens": 128',
    source=openapi("CreateChatCompletionRequest.max_tokens"),
    effect="stops_if_first",
)
CONTEXT_TOO_SMALL = TOPIC.rule(
    "context_too_small",
    "fail",
    "setup",
    "A short prompt and its token limit do not fit in the model's context.",
    why="Some servers reserve room for the whole token limit before they start.",
    fix="Lower --max-output-tokens, or start the server with a larger context.",
    bad='"max_tokens": 4096 in a context of 4096',
    good='"max_tokens": 1024',
    source=openapi("Error"),
    effect="stops_if_first",
)
SERVER_ERROR = TOPIC.rule(
    "server_error",
    "fail",
    "server",
    "The request gets a server error.",
    why="Clients retry it and fail again, and the caller is not told what to change.",
    fix="Look in the server's log. If it cannot serve the request, it should say so with a 4xx.",
    bad="500 Internal Server Error",
    good="200 OK, or a 400 that names the parameter",
    source=HTTP,
    effect="stops_if_plain",
)
PROMPT_TOO_LONG = TOPIC.rule(
    "prompt_too_long",
    "note",
    "rejected",
    "The prompt is refused as longer than the model's context.",
    why="This is the right answer: the caller learns of the limit and can shorten the prompt.",
    fix="To send this much, use a larger context. Otherwise shorten the prompt.",
    bad="200, with the prompt cut",
    good='400 {"error": {"code": "context_length_exceeded"}}',
    source=openapi("Error"),
    effect="blocks",
)

LONG_PROMPT = Feature(PROMPT_TOO_LONG, "a long prompt", ("messages",))

NOT_THERE = (404, 405, 410)
_NO_SUCH_MODEL_CODE = re.compile(r"model_(not_found|decommissioned)|deploymentnotfound")
_NO_SUCH_MODEL = re.compile(
    r"(invalid|unknown|no such|unsupported|not a valid) model\b(?! param)"
    r"|supported.{0,9} model name"
    r"|model\b.{0,120}\b(not (found|exist|available|served|loaded|a valid)|n't exist)"
)
_NO_SUCH_ROUTE = re.compile(r"^\W*(404\W*)?not found\W*$|\b(url|route|path|page|method|file)\b")
_TOO_LONG = re.compile(
    r"context.{0,3}(length|size|window)|(prompt|input) is too (long|large)|maximum context"
)
# Several providers report a wrong key with a plain 400.
_BAD_KEY = re.compile(
    r"(invalid|incorrect|valid).api.key|api.key.{0,12}(not valid|invalid|expired)"
)
_BOT_CHALLENGE = re.compile(r"cloudflare|error code: 10\d\d|request was blocked|attention required")
# Wordings that show the cause even when the status is not known.
_CLEAR_WITHOUT_STATUS = (
    (_BAD_KEY, KEY_REJECTED),
    (NO_CREDIT, QUOTA),
    (re.compile(r"rate.limit"), RATE_LIMITED),
    (_NO_SUCH_MODEL_CODE, MODEL_REJECTED),
    (_TOO_LONG, PROMPT_TOO_LONG),
)


def check(reply: Reply) -> Findings:
    status = reply.status or 0
    seen = f"HTTP {status}"
    setup = _setup_rule(reply)
    if ran_out_of_tokens(reply):
        seen += ", saying that the limit was reached"
        yield REASONING_BUDGET.at("status", "an answer", seen)
    elif output_was_discarded(reply):
        yield OUTPUT_DISCARDED.at("status", "HTTP 200", seen)
    elif setup:
        if setup is RATE_LIMITED and _lacks_retry_after(reply):
            seen += " without Retry-After"
        yield setup.at("status", "HTTP 200", seen)
    elif status >= 500 and status != 501:
        yield _server_error(reply, seen)
    else:
        yield _refusal(reply, seen)
        yield from check_envelope(reply)


def _setup_rule(reply: Reply) -> Rule | None:
    rule = throttled(reply) or _access_problem(reply) or _setup_mistake(reply)
    if rule in (KEY_REJECTED, FORBIDDEN) and _only_moved_the_key(reply):
        return None
    return rule


def _lacks_retry_after(reply: Reply) -> bool:
    """False for a reply that was saved without its headers."""
    return reply.exchange.headers is not None and "retry-after" not in reply.headers


def _server_error(reply: Reply, seen: str) -> Found:
    feature = refusals.refused_feature(reply)
    wrapped = reply.api.explain_refusal(reply)  # a gateway may wrap its upstream's refusal
    if wrapped:
        seen = wrapped.seen
    elif feature:
        seen += f" for {feature.label}"
    return SERVER_ERROR.at("status", "HTTP 200", seen)


def _only_moved_the_key(reply: Reply) -> bool:
    """Whether the same key was accepted in the usual header, so that the key is not wrong."""
    tested = reply.expected.tests
    return tested is not None and tested.moves_key and reply.expected.has_control


def check_without_status(reply: Reply) -> Found:
    """For an error that was saved as a bare body, so that only its wording says what it is."""
    for pattern, cause in _CLEAR_WITHOUT_STATUS:
        if pattern.search(complaint(reply)):
            return cause.at("error", "an answer", "an error")
    if output_was_discarded(reply):
        return OUTPUT_DISCARDED.at("error", "an answer", "an error")
    return refusals.check(reply)


def _refusal(reply: Reply, seen: str) -> Found:
    tests_length = reply.expected.tests is LONG_PROMPT
    if is_too_long(reply):
        finding = PROMPT_TOO_LONG.at("status", seen=seen)
        return finding if tests_length else refusals.at_least_a_warning(finding)
    if tests_length:  # any other refusal of a long prompt does not tell the caller of the limit
        return REQUEST_REJECTED.at("status", "HTTP 200", f"{seen} for {LONG_PROMPT.label}")
    return reply.api.explain_refusal(reply) or refusals.check(reply)


def is_too_long(reply: Reply) -> bool:
    return reply.status == 413 or says_too_long(complaint(reply))


def says_too_long(text: str) -> bool:
    return bool(_TOO_LONG.search(text))


def throttled(reply: Reply) -> Rule | None:
    """The rule for a quota, a rate limit or a proxy's login, which can stop any request."""
    if is_out_of_quota(reply):
        return QUOTA
    if reply.status == 407:
        return PROXY
    if reply.status == 429:
        return RATE_LIMITED
    return None


def asks_to_wait(reply: Reply) -> bool:
    """Whether the server turned the request away for now, without running the model."""
    return is_busy(reply) or throttled(reply) is RATE_LIMITED


def check_throttled(reply: Reply) -> Findings:
    rule = throttled(reply)
    if rule:
        yield rule.at("status", seen=f"HTTP {reply.status}")


def is_about_the_model(reply: Reply) -> bool:
    """Whether a 404 is about the model and not about the route.

    An error of /models has the word "model" in its path, so the API must take a model.
    """
    return reply.api.takes_model and not reply.json_error and "model" in complaint(reply)


def names_a_part(reply: Reply) -> bool:
    """Whether the error is about one part of the request, so that the route and model exist."""
    if reply.json_error:
        return False
    return bool(refusals.named_paths(reply) or refusals.named_feature(reply))


def _access_problem(reply: Reply) -> Rule | None:
    """What kept the request from reaching the API."""
    status = reply.status or 0
    text = complaint(reply)
    if status < 400:
        return REDIRECTED
    if status in (502, 503, 504, 529):
        return UNAVAILABLE
    if status == 401 or (status == 400 and _BAD_KEY.search(text)):
        return KEY_REJECTED
    if status != 403:
        return None
    if reply.json_error and (is_web_page(reply) or _BOT_CHALLENGE.search(text)):
        return BLOCK_PAGE
    # OpenAI refuses logprobs with a 403 for its reasoning models.
    is_refusal = refusals.named_feature(reply) and not reply.json_error
    return None if is_refusal else FORBIDDEN


def _setup_mistake(reply: Reply) -> Rule | None:
    """A wrong model, base URL or token limit."""
    status = reply.status or 0
    text = complaint(reply)
    if status >= 500:
        return None
    if _NO_SUCH_MODEL_CODE.search(text):
        return MODEL_REJECTED
    if is_too_long(reply):
        return CONTEXT_TOO_SMALL if reply.expected.is_small else None
    if names_a_part(reply):
        return TOKEN_FIELD_REJECTED if _refuses_token_field(reply) else None
    if status in NOT_THERE and not is_about_the_model(reply):
        return None if _router_lacks_feature(reply) else ROUTE_NOT_FOUND
    if status == 404 or reply.error.get("param") == "model" or _NO_SUCH_MODEL.search(text):
        return MODEL_REJECTED
    return None


def _refuses_token_field(reply: Reply) -> bool:
    """The user can choose another field only where the API has two."""
    fields = reply.api.limit_members
    names_field = len(fields) > 1 and bool(refusals.named_paths(reply).keys() & fields)
    return names_field and refusals.refused_feature(reply) is None


def _router_lacks_feature(reply: Reply) -> bool:
    """A router answers 404 when none of its providers has the feature that a probe tests."""
    if reply.expected.tests is None or reply.json_error:
        return False
    return not _NO_SUCH_ROUTE.search(complaint(reply, ("message",)))
