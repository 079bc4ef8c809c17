"""The form of an error reply."""

from __future__ import annotations

from ...findings.describe import kind_of
from ...findings.rule import Findings, Topic, openapi
from ...wire.reply import Reply
from ..shapes import NAME, may, need

TOPIC = Topic("Error bodies", order=5)

_GOOD = (
    '{"error": {"message": "...", "type": "invalid_request_error", "param": null, "code": null}}'
)
_SOURCE = openapi("ErrorResponse")

NOT_JSON = TOPIC.rule(
    "error_not_json",
    "warn",
    "server",
    "An error's body is not JSON.",
    why="Most SDKs report only the status and not the reason, and others show a page of HTML.",
    fix="Send errors as JSON in OpenAI's envelope, from proxies too.",
    bad="<html>400 Bad Request</html>",
    good=_GOOD,
    source=_SOURCE,
)
NOT_NESTED = TOPIC.rule(
    "error_not_nested",
    "warn",
    "server",
    "An error is not under an error member.",
    why="SDKs look for error.message, and report only the status when it is not there.",
    fix="Wrap it in an error object. With FastAPI, replace the handlers that answer with detail.",
    bad='{"message": "..."} or {"detail": "..."}',
    good=_GOOD,
    source=_SOURCE,
)
NOT_OBJECT = TOPIC.rule(
    "error_not_object",
    "warn",
    "server",
    "The error member is not an object.",
    why="SDKs look for error.message, and report only the status when it is not there.",
    fix="Send an object with message, type, param and code.",
    bad='{"error": "bad request"}',
    good=_GOOD,
    source=_SOURCE,
)
NO_MESSAGE = TOPIC.rule(
    "error_message_missing",
    "warn",
    "server",
    "An error has no readable message.",
    why="The caller cannot tell what to change.",
    fix="Say what was wrong, as a string in error.message.",
    bad='{"error": {"message": ""}}',
    good=_GOOD,
    source=_SOURCE,
)
CODE_TYPE = TOPIC.rule(
    "error_code_type",
    "warn",
    "server",
    "An error's code is not a string or null.",
    why="Typed clients throw while reading the error, so the server's own error is lost.",
    fix="Send a word such as model_not_found, or null; the number belongs in the HTTP status.",
    bad='"code": 400',
    good='"code": "invalid_value"',
    source=openapi("Error.code"),
)
TYPE_MISSING = TOPIC.rule(
    "error_type_missing",
    "warn",
    "server",
    "An error has no type.",
    why="Typed clients require it, and applications branch on it.",
    fix="Send a string such as invalid_request_error in error.type.",
    bad='{"error": {"message": "..."}}',
    good=_GOOD,
    source=openapi("Error.type"),
)

ERROR = need(
    {
        "message": need(NAME, NO_MESSAGE),
        "type": need(str, TYPE_MISSING),
        "code": may(str, CODE_TYPE),
        "param": may(str),
    },
    missing=NOT_NESTED,
    wrong=NOT_OBJECT,
)

OPENAI_ENVELOPE = need({"error": ERROR})


def check_envelope(reply: Reply) -> Findings:
    if reply.exchange.failure:
        return  # the status arrived, and the body did not
    if reply.json_error and reply.json_error.kind == "empty":
        yield NO_MESSAGE.at("body", "a JSON error object", "nothing")
    elif reply.json_error:
        yield NOT_JSON.at("body", "a JSON error object", str(reply.json_error))
    elif reply.streamed:
        yield NOT_JSON.at("body", "a JSON error object", "server-sent events")
    elif type(reply.value) is not dict:
        yield NOT_NESTED.at("body", "an object", kind_of(reply.value))
    elif "detail" in reply.value and not reply.value.get("error"):
        # It has its own path, because fewer SDKs can read it than a top-level message.
        yield NOT_NESTED.at("detail", "an error object", "a detail member")
    else:
        shape = reply.api.error_shape or OPENAI_ENVELOPE
        yield from shape.check(reply.value)
