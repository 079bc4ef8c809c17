"""Anthropic's envelope for an error."""

from __future__ import annotations

import re
from typing import Any

from ...findings.rule import Findings, Topic
from ...rules.errors import envelope, overflow
from ...rules.errors.status import says_too_long
from ...rules.shapes import NAME, need
from ...wire.jsontext import as_object, as_text
from . import contract

TOPIC = Topic("Messages: errors", order=5)

NOT_ANTHROPICS = TOPIC.rule(
    "messages_error_envelope",
    "warn",
    "server",
    "An error is not in Anthropic's envelope.",
    why="Clients that read that envelope cannot tell what kind of error it is.",
    fix='Send "type": "error" at the top, and an error object with a type and a message.',
    bad='{"error": {"message": "...", "code": 400}}',
    good='{"type": "error", "error": {"type": "invalid_request_error", "message": "..."}}',
    source=contract.ERRORS,
    about="errors",
)
PRINTED_OBJECT = TOPIC.rule(
    "messages_error_is_printed_object",
    "warn",
    "server",
    "An error's message is a printed Python object.",
    why="Agents show the message to their user, and match its words to recover.",
    fix="Send the reason as a sentence.",
    bad="\"message\": \"{'type': 'missing', 'loc': ('body', 'max_tokens')}\"",
    good='"message": "max_tokens: Field required"',
    source=contract.ERRORS,
    about="errors",
)
OVERFLOW_WORDING = TOPIC.rule(
    "messages_overflow_wording",
    "warn",
    "server",
    "A prompt that is too long is not refused in Anthropic's words.",
    why="Claude Code is reported to compact the conversation only when it finds those words.",
    fix='Begin the message with "prompt is too long".',
    bad='"message": "maximum context length is 4096 tokens"',
    good='"message": "prompt is too long: 5000 tokens > 4096 maximum"',
    source=contract.GATEWAYS,
    hides=(overflow.UNRECOGNISED,),
    about="errors",
)

_ERROR = {"type": need(NAME, envelope.TYPE_MISSING), "message": need(NAME, envelope.NO_MESSAGE)}
_ENVELOPE = need({"type": need({"error"}, NOT_ANTHROPICS), "error": need(_ERROR, NOT_ANTHROPICS)})
_PRINTED_DICT = re.compile(r"""\{'\w+': ['"{\[(]|^b['"]\{""")
_ANTHROPICS_OVERFLOW = re.compile(r"prompt is too long|exceed context limit")
_MAX_CHARACTERS = 2000  # that are read of a message


class ErrorBody:
    def check(self, value: Any) -> Findings:
        yield from _ENVELOPE.check(value)
        message = as_text(as_object(value.get("error")).get("message"))[:_MAX_CHARACTERS].lower()
        if _PRINTED_DICT.search(message):
            yield PRINTED_OBJECT.at("error.message", "a sentence", "a printed dictionary")
        if says_too_long(message) and not _ANTHROPICS_OVERFLOW.search(message):
            yield OVERFLOW_WORDING.at("error.message", '"prompt is too long"', "other words")
