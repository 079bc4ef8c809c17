"""What the server's own error message says about the cause. It is searched, and never shown."""

from __future__ import annotations

import re

from ..wire.jsontext import as_text
from ..wire.reply import Reply
from .rule import rule

OUTPUT_DISCARDED = rule(
    "output_discarded",
    "warn",
    "model",
    "The server sent an error in place of a call or JSON that the model botched.",
    why="The request was accepted and the model ran, but what it wrote did not parse or was cut off.",
    fix="Run again, with a higher --max-output-tokens or a more capable model.",
    bad='400 {"error": {"code": "tool_use_failed"}}',
    good="a tool call",
    source="https://github.com/tashfeenahmed/freellmapi/pull/291",
    effect="blocks",
)

_ECHO = re.compile(
    r"""['"]input['"]: \{"""
)  # pydantic repeats the whole request, which names every member
_OUT_OF_TOKENS = re.compile(
    r"could not finish.{0,80}limit was reached"
)  # OpenAI's reasoning models
_BOTCHED = re.compile(r"tool_use_failed|json_validate_failed|output_parse_failed")
_LIMIT_TOO_LOW = re.compile(
    r"max_\w*tokens.{0,80}(minimum|at least|greater than|>=|too (small|low))"
)


def complaint(reply: Reply, members: tuple[str, ...] = ("code", "type", "param", "message")) -> str:
    said = " ".join(as_text(reply.error.get(name))[:2000] for name in members)
    return _ECHO.split(said, maxsplit=1)[0].lower()


def _says(pattern: re.Pattern[str], reply: Reply) -> bool:
    return bool(
        (reply.status in (400, 422) or reply.error_events) and pattern.search(complaint(reply))
    )


def ran_out_of_tokens(reply: Reply) -> bool:
    return _says(_OUT_OF_TOKENS, reply)


def botched_output(reply: Reply) -> bool:
    return _says(_BOTCHED, reply)


def wants_higher_limit(reply: Reply) -> bool:
    return _says(_LIMIT_TOO_LOW, reply)


def was_accepted(reply: Reply) -> bool:
    """Whether the model ran, though what it wrote may have been turned into an error."""
    return reply.answered or ran_out_of_tokens(reply) or botched_output(reply)
