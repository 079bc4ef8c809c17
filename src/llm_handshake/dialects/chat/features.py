"""The features and the refusals that only Chat Completions has."""

from __future__ import annotations

import re

from ...findings.rule import Found, Topic, openapi
from ...report.model import Json
from ...rules.errors import features as common
from ...rules.errors.complaints import complaint
from ...rules.errors.refusal_rules import feature, several
from ...wire.jsontext import as_object, as_objects
from ...wire.reply import Reply
from .replay import ID_FORMAT, NULL_CONTENT, OMITTED_CONTENT, VENDOR_FIELDS

TOPIC = Topic("Chat: refusals")

_SAMPLING_RANGES = {
    "temperature": (0, 2),
    "top_p": (0, 1),
    "presence_penalty": (-2, 2),
    "frequency_penalty": (-2, 2),
}
_SAMPLING_MEMBERS = (*_SAMPLING_RANGES, "seed", "user", "prompt_cache_key")
_VENDOR_MEMBER = re.compile(
    r"\b(missing|no) (a )?`?(thought_signature|reasoning_(content|details))"
    r"|(thought_signature|reasoning_(content|details))`? is (missing|required)|must be passed back"
)
_CONTENT_IS_NULL = re.compile(r"\bcontent\b.{0,60}\b(null|none)\b|\bnull content")
_CONTENT_IS_MISSING = re.compile(
    r"(field required|missing( required)?( field)?)\W{1,3}content\b"
    r"|\bcontent\W{1,3}(field required|is (required|missing))"
)
_ID_HAS_WRONG_FORM = re.compile(r"tool.call.id\b.{0,80}must be.{0,40}(letters|a-z|length)")


def _has_valid_sampling(request: Json) -> bool:
    """A value outside the API's range is the caller's mistake, so the server may refuse it."""
    for name, (lowest, highest) in _SAMPLING_RANGES.items():
        value = request.get(name)
        if value is None:
            continue
        if type(value) not in (int, float) or not lowest <= value <= highest:
            return False
    return any(name in request for name in _SAMPLING_MEMBERS)


FUNCTIONS = feature(
    TOPIC,
    "functions_rejected",
    "the deprecated functions parameter",
    ("functions", "function_call"),
    wording=r"\bfunctions\b(?![.\[])",
    is_in=lambda ask: ask.members.get("functions"),
    fix="Convert functions to tools.",
    workaround="Send tools in place of functions.",
    source=openapi("CreateChatCompletionRequest.functions"),
)

SAMPLING = feature(
    TOPIC,
    "sampling_rejected",
    "a common sampling parameter",
    _SAMPLING_MEMBERS,
    wording="|".join(_SAMPLING_MEMBERS),
    is_in=lambda ask: _has_valid_sampling(dict(ask.members)),
    fix="Accept the parameter. Reasoning models often take none.",
    workaround="Leave out the sampling parameter that is refused.",
    source=openapi("CreateChatCompletionRequest"),
)

TEXT_FORMAT = feature(
    TOPIC,
    "text_format_rejected",
    'the default response format, "text"',
    ("response_format",),
    wording=r"response.format",
    is_in=lambda ask: as_object(ask.members.get("response_format")).get("type") == "text",
    fix='Treat the format "text" as no format.',
    workaround="Leave response_format out for plain text.",
    source=openapi("CreateChatCompletionRequest.response_format"),
)

SAMPLING_AND_TEXT_FORMAT = several(
    "sampling parameters and a text format", *_SAMPLING_MEMBERS, "response_format"
)

NAMEABLE = (*common.NAMEABLE, FUNCTIONS, SAMPLING, TEXT_FORMAT)


def missing_vendor_member(reply: Reply) -> Found | None:
    """Some servers want a member of their own back in the history, and their error says so."""
    text = complaint(reply)
    if not _VENDOR_MEMBER.search(text):
        return None
    if "signature" in text:
        path, wanted = "messages[].tool_calls", "a thought signature"
    else:
        path, wanted = "messages", "earlier reasoning"
    seen = f"HTTP {reply.status}, and its error asks for {wanted}"
    return VENDOR_FIELDS.at(path, "HTTP 200", seen)


def refused_form_of_call(reply: Reply) -> Found | None:
    """What the error says is wrong with a tool call in the history, if the request has that."""
    if reply.step:
        return None  # a run sends the other forms too, which is better evidence
    text = complaint(reply, ("message",))
    seen = f"HTTP {reply.status}, and its error names this" if reply.status else "an error"
    for position, message in enumerate(as_objects(reply.asked.get("messages"))):
        if not message.get("tool_calls"):
            continue
        path = f"messages[{position}]"
        if "content" not in message:
            if _CONTENT_IS_MISSING.search(text):
                return OMITTED_CONTENT.at(f"{path}.content", "HTTP 200", seen)
        elif message["content"] is None and _CONTENT_IS_NULL.search(text):
            return NULL_CONTENT.at(f"{path}.content", "HTTP 200", seen)
        if _ID_HAS_WRONG_FORM.search(text):
            return ID_FORMAT.at("messages[].tool_calls[].id", "HTTP 200", seen)
    return None
