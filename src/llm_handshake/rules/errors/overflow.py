"""Whether clients can tell that a refusal means "the prompt is too long"."""

from __future__ import annotations

import re

from ...findings.rule import Findings, Topic
from ...wire.reply import Reply
from .complaints import complaint
from .status import PROMPT_TOO_LONG, is_too_long

TOPIC = Topic("Context overflow")

UNRECOGNISED = TOPIC.rule(
    "overflow_error_unrecognised",
    "warn",
    "server",
    "A prompt that is too long gets an error that agents do not recognise.",
    why="Agents shorten their history and continue only if they know the code or wording. "
    "Otherwise the session ends.",
    fix='Answer 400 with "code": "context_length_exceeded".',
    workaround="Tell the agent the context's size, so that it compacts before the limit.",
    bad='400 {"error": {"code": "upstream_error"}}',
    good='400 {"error": {"code": "context_length_exceeded"}}',
    source="https://github.com/kortix-ai/suna/pull/6368",
    any_client=True,
    effect="blocks",
    hides=(PROMPT_TOO_LONG,),
)

# OpenAI's code, and the wordings of the large providers, which agents search for.
_RECOGNISED = re.compile(
    r"context.length.exceeded"
    r"|(prompt|input) is too long"
    r"|exceeds (the )?(model's )?(available |maximum )?context (window|size|length)"
    r"|maximum (context|prompt) length is \d+"
    r"|(greater|longer) than the (model's )?context length"
    r"|too large for model with \d+ maximum context length"
    r"|context.window.exceed"
    r"|exceeded (max )?context length"
    r"|reduce the length of the messages"
)
_STATED_SIZE = re.compile(
    r"(?:context (?:length|size|window)(?: is| of)? \(?(?=\d+ tokens)|max_model_len=)(\d{3,8})\b"
)


def check_recognised(reply: Reply) -> Findings:
    if not reply.refused or reply.status == 413 or not is_too_long(reply):
        return
    if not _RECOGNISED.search(complaint(reply)):
        seen = "another code, and a wording that is not known"
        yield UNRECOGNISED.at("error.code", "context_length_exceeded", seen)


def stated_context(replies: list[Reply]) -> dict[str, float]:
    """The context's size as a metric, if a refusal gives it."""
    for reply in replies:
        size = _stated_size(reply)
        if size:
            return {"context_tokens_stated": size}
    return {}


def check_room(reply: Reply, needed: int) -> Findings:
    """Whatever a refusal objects to, the context that it states may be too small for the prompt."""
    size = _stated_size(reply)
    if 0 < size < needed:
        expected = f"a context of at least {needed:,} tokens"
        yield PROMPT_TOO_LONG.at("status", expected, f"a context of {size:,}", step=reply.step)


def _stated_size(reply: Reply) -> int:
    if not (reply.refused or reply.error_events):
        return 0
    stated = _STATED_SIZE.search(complaint(reply))
    return int(stated[1]) if stated else 0
