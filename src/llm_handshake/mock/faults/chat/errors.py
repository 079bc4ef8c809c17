"""Faults in error replies, and errors that stand for a wrong setup."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...messages import EarlyReply, Json, Reply, Request, refusal
from .. import ANY, CHAT, MESSAGES, add, fault
from ..rows import Rows, always
from .framing import WEB_PAGE

_rows = Rows(__name__)
_BLOCK_PAGE = (
    b"<!DOCTYPE html><html><head><title>Attention Required</title></head>"
    b"<body>Blocked.</body></html>"
)


def _reshape(name: str, codes: str, change: Callable[[Json], Any], summary: str) -> None:
    """A fault that rebuilds an error's body from the error object."""

    def edit(reply: Reply, request: Request) -> None:
        if reply.status < 400 or not isinstance(reply.body, dict):
            return
        error = reply.body.get("error")
        if isinstance(error, dict):
            reply.body = change(error)

    add(__name__, name, summary, "reply", CHAT, codes, "unknown-model", edit)


_reshape(
    "error-not-nested",
    "error_not_nested",
    lambda error: {"object": "error", **error},
    "An error's members are at the top level.",
)
_reshape(
    "error-under-detail",
    "error_not_nested",
    lambda error: {"detail": error["message"]},
    "An error is under a detail member.",
)
_reshape(
    "error-in-array",
    "error_not_nested",
    lambda error: [{"error": error}],
    "An error is wrapped in an array.",
)
_reshape(
    "error-is-string",
    "error_not_object",
    lambda error: {"error": error["message"]},
    "The error member is a string.",
)
_reshape(
    "error-code-integer",
    "error_code_type",
    lambda error: {"error": {**error, "code": 400}},
    "An error's code is a number.",
)
_reshape(
    "error-message-empty",
    "error_message_missing",
    lambda error: {"error": {**error, "message": ""}},
    "An error's message is empty.",
)
_reshape(
    "error-type-missing",
    "error_type_missing",
    lambda error: {"error": {"message": error["message"]}},
    "An error has only a message.",
)
_reshape(
    "error-body-not-json", "error_not_json", lambda error: WEB_PAGE, "An error's body is HTML."
)
_reshape("error-body-empty", "error_message_missing", lambda error: b"", "An error has no body.")

_rows.refuses("key-rejected", "key_rejected", "chat", always, "Incorrect API key provided", 401)
_rows.refuses(
    "access-denied", "access_denied", "chat", always, "This key may not use this route", 403
)
_rows.refuses("out-of-credit", "quota_exhausted", "chat", always, "Insufficient credit", 402)
_rows.refuses("key-rejected-as-400", "key_rejected", "chat", always, "Please pass a valid API key")
_rows.refuses(
    "out-of-credit-as-400", "quota_exhausted", "chat", always, "Your credit balance is too low"
)
_rows.refuses(
    "proxy-wants-login", "proxy_failed", "chat", always, "Proxy authentication required", 407
)
_rows.refuses(
    "rate-limit-without-retry-after", "rate_limited", "chat", always, "Too many requests", 429
)
_rows.refuses("server-error", "server_error", "chat", always, "Internal server error", 500)
_rows.refuses(
    "server-unavailable", "server_unavailable", "chat", always, "The model is loading", 503
)


def _answer(status: int, body: Any, headers: dict[str, str]) -> EarlyReply:
    reply = Reply(body, status)
    reply.headers.update(headers)
    return EarlyReply(reply)


@fault("request", "rate_limited", "chat")
def rate_limited(body: Json, request: Request) -> None:
    """Every chat request gets 429, with Retry-After."""
    error = refusal("Rate limit reached.", 429, code="rate_limit_exceeded")
    error.reply.headers["Retry-After"] = "1"
    raise error


@fault("request", "quota_exhausted", "chat")
def quota_exhausted(body: Json, request: Request) -> None:
    """Every chat request gets 429 with the code insufficient_quota."""
    raise refusal("You exceeded your current quota.", 429, code="insufficient_quota")


@fault("request", "redirected", "chat")
def redirected(body: Json, request: Request) -> None:
    """Chat requests are redirected to a login page."""
    raise _answer(302, b"", {"Location": "/login"})


@fault("request", "cdn_blocked", "models", ANY)
def cdn_block_page(body: Json, request: Request) -> None:
    """A CDN answers every request with a 403 block page."""
    raise _answer(403, _BLOCK_PAGE, {"Content-Type": "text/html"})


@fault("request", "sdk_blocked", "user-agent user-agent-chat", ANY)
def cdn_blocks_sdk_user_agent(body: Json, request: Request) -> None:
    """A CDN answers the User-Agent of OpenAI's SDKs with a 403 block page."""
    if request.headers.get("user-agent", "").startswith(("OpenAI/", "AsyncOpenAI/")):
        cdn_block_page(body, request)


@fault("request", "error_with_200", "models", ANY)
def unknown_route_200(body: Json, request: Request) -> None:
    """The base URL is wrong, and every path gets 200 with an error string."""
    raise _answer(200, {"error": "Unexpected endpoint or method. Returning 200 anyway."}, {})


@fault("reply", "error_with_200", "unknown-model")
def error_body_with_200(reply: Reply, request: Request) -> None:
    """A refusal has status 200."""
    reply.status = 200


@fault("reply", "error_with_200", "invalid-request")
def request_error_inside_200_stream(reply: Reply, request: Request) -> None:
    """A request for a stream that should be refused gets 200, and the error as an event."""
    if reply.status >= 400 and request.body.get("stream"):
        reply.status = 200
        reply.events = [reply.body]
        reply.headers["Content-Type"] = "text/event-stream"


@fault("reply", "client_mistake_as_5xx", "malformed-json")
def client_mistake_as_5xx(reply: Reply, request: Request) -> None:
    """An invalid request gets 500."""
    if reply.status == 400:
        reply.status = 500


@fault("request", "invalid_request_accepted", "invalid-request")
def empty_messages_accepted(body: Json, request: Request) -> None:
    """A request with no messages gets an answer."""
    if body.get("messages") == []:
        body["messages"] = [{"role": "user", "content": ""}]


@fault("request", "wrong_key_accepted", "wrong-key")
def wrong_key_accepted(body: Json, request: Request) -> None:
    """A key with "invalid" in it works too."""
    request.headers.update({"authorization": "", "api-key": ""})


@fault("reply", "key_echoed", "wrong-key")
def wrong_key_echoed(reply: Reply, request: Request) -> None:
    """A refused key is repeated whole in the error."""
    if reply.status == 401:
        key = request.headers.get("authorization")
        reply.body["error"]["message"] = f"Incorrect API key provided: {key}"


@fault("reply", "wrong_key_status", "wrong-key")
def wrong_key_as_400(reply: Reply, request: Request) -> None:
    """A wrong key gets 400."""
    if reply.status == 401:
        reply.status = 400


@fault("reply", "rate_limit_header", "chat")
def rate_limit_header_unreadable(reply: Reply, request: Request) -> None:
    """A rate-limit header holds no number."""
    reply.headers["x-ratelimit-remaining-requests"] = "None"


@fault("reply", "rate_limit_header", "chat")
def rate_limit_remaining_above_limit(reply: Reply, request: Request) -> None:
    """More tokens remain than the rate limit allows."""
    reply.headers.update(
        {"x-ratelimit-limit-tokens": "100", "x-ratelimit-remaining-tokens": "5000"}
    )


@fault("request", "route_not_found", "chat", ANY)
def chat_route_absent(body: Json, request: Request) -> None:
    """Chat Completions answers 404, and Messages is not there in its place."""
    if request.route in (CHAT, MESSAGES):
        raise refusal("Not found", 404)
