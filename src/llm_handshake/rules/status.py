"""An error status in answer to a valid request: the user's setup, the server, or a refused feature."""

from __future__ import annotations

import re

from ..wire import asked
from ..wire.reply import LIMIT_FIELDS, Reply
from . import refusals
from .complaints import OUTPUT_DISCARDED, botched_output, complaint, ran_out_of_tokens
from .connection import PROXY
from .envelope import check_envelope
from .framing import is_web_page
from .rule import HTTP, Findings, Rule, openapi, rule

KEY_REJECTED = rule(
    "key_rejected",
    "fail",
    "setup",
    "The server wants a key, or does not accept this one.",
    why="Nothing can be judged without access.",
    fix="Check the variable named by --api-key-env. Azure takes the key with --auth-header api-key.",
    bad="401 Unauthorized",
    good="200 OK",
    source=HTTP,
    effect="stops_if_first",
)
FORBIDDEN = rule(
    "access_denied",
    "fail",
    "setup",
    "The key is not allowed to make this request.",
    why="The account, the key's scope or the region rules this request out.",
    fix="Check the key's permissions for this model and route.",
    bad="403 Forbidden",
    good="200 OK",
    source=HTTP,
    effect="stops_if_plain",
)
BLOCK_PAGE = rule(
    "cdn_blocked",
    "fail",
    "setup",
    "A CDN or firewall answered with a block page.",
    why="The request did not reach the API. Such filters often go by User-Agent or address.",
    fix="Exempt the API's paths from the bot filter, or try --header 'User-Agent: ...'.",
    bad="403 with an HTML page",
    good="the API's own JSON",
    source=HTTP,
    effect="stops_if_first",
)
QUOTA = rule(
    "quota_exhausted",
    "fail",
    "setup",
    "The account has no credit or quota left.",
    why="Every further request would be refused, so the run stops.",
    fix="Add credit or raise the quota, then run again.",
    bad='429 {"error": {"code": "insufficient_quota"}}',
    good="200 OK",
    source=HTTP,
    effect="stops",
)
RATE_LIMITED = rule(
    "rate_limited",
    "fail",
    "setup",
    "The server is rate-limiting these requests.",
    why="More requests would make it worse, so the run stops. Without Retry-After, clients must guess the wait.",
    fix="Wait, then run again, with fewer probes if need be.",
    bad="429 Too Many Requests",
    good="200 OK",
    source="https://www.rfc-editor.org/rfc/rfc6585",
    effect="stops",
)
UNAVAILABLE = rule(
    "server_unavailable",
    "fail",
    "setup",
    "The server, or the one behind its gateway, is not available.",
    why="It is down, overloaded or still loading the model, so the run stops.",
    fix="Wait until it is up, or check the gateway's upstream settings.",
    bad="502, 503 or 504",
    good="200 OK",
    source=HTTP,
    effect="stops",
)
REDIRECTED = rule(
    "redirected",
    "fail",
    "setup",
    "The server redirects this request.",
    why="Redirects are not followed: they can turn a POST into a GET and carry the key to another host.",
    fix="Give the final address as --base-url. The usual cause is http for https, or a login page.",
    bad="301 Moved Permanently",
    good="200 OK",
    source=HTTP,
    effect="stops_if_first",
)
ROUTE_NOT_FOUND = rule(
    "route_not_found",
    "fail",
    "setup",
    "The route does not exist below this base URL.",
    why="The base URL is the API's root, to which each route is appended as it stands.",
    fix="Check --base-url: it usually ends in /v1.",
    bad="http://localhost:11434",
    good="http://localhost:11434/v1",
    source=HTTP,
    effect="stops_if_first",
)
MODEL_REJECTED = rule(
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
    hides=("model_not_listed",),
)
TOKEN_FIELD_REJECTED = rule(
    "token_field_rejected",
    "fail",
    "setup",
    "The server refuses this token-limit field or its value.",
    why="Every request carries a limit, and some models take only one of the two fields.",
    fix="Try the other field with --token-limit-field, or another --max-output-tokens.",
    bad='"max_tokens": 128 for a reasoning model',
    good='"max_completion_tokens": 128',
    source=openapi("CreateChatCompletionRequest.max_tokens"),
    effect="stops_if_first",
)
CONTEXT_TOO_SMALL = rule(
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
SERVER_ERROR = rule(
    "server_error",
    "fail",
    "server",
    "A valid request gets a server error.",
    why="Clients retry it in vain, and the caller learns nothing about what to change.",
    fix="Look in the server's log. If it cannot serve the request, it should say so with a 4xx.",
    bad="500 Internal Server Error",
    good="200 OK, or a 400 that names the parameter",
    source=HTTP,
    effect="stops_if_plain",
)
REQUEST_REJECTED = rule(
    "request_rejected",
    "fail",
    "rejected",
    "A basic, valid request is refused.",
    why="Applications that send it will fail. The status does not show whether the server or the model is the cause.",
    fix="Read the server's message with --evidence.",
    bad="400 Bad Request",
    good="200 OK",
    source=openapi("the request's schema"),
    effect="blocks",
)
PROMPT_TOO_LONG = rule(
    "prompt_too_long",
    "note",
    "rejected",
    "The prompt is refused as longer than the model's context.",
    why="This is the right answer: the caller learns of the limit and can shorten the prompt.",
    fix="Nothing to fix, unless you need a larger context.",
    bad="200, with the prompt cut",
    good='400 {"error": {"code": "context_length_exceeded"}}',
    source=openapi("Error"),
    effect="blocks",
)

NOT_THERE = (404, 405, 410)
_NO_SUCH_MODEL = re.compile(
    r"model_(not_found|decommissioned)|deploymentnotfound"
    r"|(invalid|unknown|no such|unsupported|not a valid) model\b(?! param)"
    r"|model\b.{0,120}\b(not found|not exist|n't exist|not available|not served|not loaded|not a valid)"
)
_TOO_LONG = re.compile(
    r"context.{0,3}(length|size|window)|(prompt|input) is too (long|large)|maximum context"
)
# Several providers send these two with a plain 400.
_BAD_KEY = re.compile(
    r"(invalid|incorrect|valid).api.key|api.key.{0,12}(not valid|invalid|expired)"
)
_NO_CREDIT = re.compile(r"insufficient.(quota|balance|credit)|credit balance is too low")
_VENDOR_MEMBER = re.compile(
    r"\b(missing|no) (a )?`?(thought_signature|reasoning_content)|must be passed back"
)
_SHORT_REQUEST_BYTES = 2000  # the long-prompt probe sends more
_CORE_MEMBERS = ("stream_options", "tool_choice", "response_format", "stream")
_LACKS_FEATURE = re.compile(
    r"\bsupports? .{0,20}(tool|function|response.format|stream)"
)  # a router's 404
_CHALLENGE = re.compile(r"cloudflare|error code: 10\d\d|request was blocked|attention required")


def check(reply: Reply) -> Findings:
    seen = f"HTTP {reply.status}"
    if ran_out_of_tokens(reply):
        from .chat import (
            REASONING_BUDGET,
        )  # a check of the model list alone never loads the chat rules

        yield REASONING_BUDGET.at(
            "status", "an answer", f"{seen}, saying that the limit was reached"
        )
    elif botched_output(reply):
        yield OUTPUT_DISCARDED.at("status", "HTTP 200", seen)
    elif found := throttled(reply) or _setup_mistake(reply):
        wait = (
            " without Retry-After"
            if found is RATE_LIMITED and "retry-after" not in reply.headers
            else ""
        )
        yield found.at("status", "HTTP 200", seen + wait)
    elif (reply.status or 0) >= 500 and reply.status != 501:
        feature = refusals.feature_in(reply)
        yield SERVER_ERROR.at(
            "status", "HTTP 200", f"{seen} for {feature.label}" if feature else seen
        )
    else:
        yield from _check_refusal(reply, seen)
        yield from check_envelope(reply)


def _check_refusal(reply: Reply, seen: str) -> Findings:
    if _too_long(reply):
        yield PROMPT_TOO_LONG.at("status", seen=seen)
    elif "tool" in asked.roles(reply.asked) and _VENDOR_MEMBER.search(said := complaint(reply)):
        from .replay import VENDOR_FIELDS

        yield VENDOR_FIELDS.at(
            "messages[].tool_calls" if "signature" in said else "messages", "HTTP 200", seen
        )
    elif feature := refusals.feature_in(reply):
        yield feature.rule.at(feature.path, "HTTP 200", seen)
    elif reply.exchange.request:
        member = _suspect_member(reply)
        yield REQUEST_REJECTED.at(
            "status", "HTTP 200", f"{seen} for a request with {member}" if member else seen
        )


def _suspect_member(reply: Reply) -> str | None:
    named = (name for name in reply.asked if name == reply.error.get("param"))
    return next(named, None) or next(
        (name for name in _CORE_MEMBERS if reply.asked.get(name)), None
    )


def _too_long(reply: Reply) -> bool:
    return reply.status == 413 or bool(_TOO_LONG.search(complaint(reply)))


def throttled(reply: Reply) -> Rule | None:
    """The statuses that no request of ours provokes on purpose."""
    if (
        reply.status == 402
        or reply.status in (400, 403, 429)
        and _NO_CREDIT.search(complaint(reply))
    ):
        return QUOTA
    return {407: PROXY, 429: RATE_LIMITED}.get(reply.status or 0)


def check_throttled(reply: Reply) -> Findings:
    if found := throttled(reply):
        yield found.at("status", seen=f"HTTP {reply.status}")


def is_about_the_model(reply: Reply) -> bool:
    return (
        bool(reply.asked or reply.api == "model")
        and not reply.json_error
        and "model" in complaint(reply)
    )


def _setup_mistake(reply: Reply) -> Rule | None:
    status, said = reply.status or 0, complaint(reply)
    if status < 400:
        return REDIRECTED
    if status in (502, 503, 504):
        return UNAVAILABLE
    if status == 403:
        blocked = reply.json_error and (is_web_page(reply) or _CHALLENGE.search(said))
        # OpenAI refuses logprobs so for its reasoning models.
        return (
            BLOCK_PAGE
            if blocked
            else None
            if refusals.named_in_error(reply) and not reply.json_error
            else FORBIDDEN
        )
    if status == 401 or status == 400 and _BAD_KEY.search(said):
        return KEY_REJECTED
    if status >= 500 or reply.exchange.request is None:
        return None
    if status == 404 and _LACKS_FEATURE.search(said) and _suspect_member(reply):
        return None
    if status in NOT_THERE and not is_about_the_model(reply):
        return None if refusals.feature_in(reply) else ROUTE_NOT_FOUND
    if _too_long(reply):
        return (
            CONTEXT_TOO_SMALL
            if len(reply.exchange.request.body or b"") < _SHORT_REQUEST_BYTES
            else None
        )
    if refusals.named_in_error(reply):
        return None
    if reply.error.get("param") == "model" or _NO_SUCH_MODEL.search(said) or status == 404:
        return MODEL_REJECTED
    if any(name in reply.asked and name in said for name in LIMIT_FIELDS[:2]):
        return TOKEN_FIELD_REJECTED
    return None
