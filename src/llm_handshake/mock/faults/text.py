"""Faults in the text of an answer, and in its reasoning."""

from __future__ import annotations

import json
import unicodedata
from typing import Any

from ..generation import Output, tokenize
from ..messages import Json, Request
from . import fault
from .edits import (
    chunk_like,
    format_of,
    messages,
    rewrite_arguments,
    split_characters,
    text_deltas,
    unescape,
)
from .rows import Rows

_rows = Rows(__name__)
_BOTH = ("unicode", "unicode-stream")
_TEXT = "choices.message.content"
_THOUGHT = "The user wants an answer."


def _as_latin1(text: str) -> str:
    return text.encode(errors="replace").decode("latin-1")


def _without_astral(text: str) -> str:
    return "".join(character for character in text if character <= "\uffff")


def _first_halves(text: str) -> str:
    return "".join(c if c <= "\uffff" else chr(0xD7C0 + (ord(c) >> 10)) for c in text)


_rows.both(
    "replacement-char-from-token-split",
    "replacement_character",
    _BOTH,
    _TEXT,
    split_characters,
    "Bytes are decoded one at a time, so other scripts arrive as U+FFFD.",
)
_rows.both(
    "mojibake", "mojibake", _BOTH, _TEXT, _as_latin1, "The text's UTF-8 was read as Latin-1."
)
_rows.both(
    "emoji-dropped",
    "text_altered",
    _BOTH,
    _TEXT,
    _without_astral,
    "Four-byte characters are dropped.",
)
_rows.both(
    "lone-surrogate",
    "lone_surrogate",
    _BOTH,
    _TEXT,
    _first_halves,
    "An emoji loses the second half of its surrogate pair.",
)
_rows.plain(
    "text-normalised",
    "text_altered",
    "unicode",
    _TEXT,
    lambda text: unicodedata.normalize("NFC", text),
    "Combining marks are composed.",
)
_rows.plain(
    "text-unescaped-twice",
    "text_unescaped_twice",
    "unicode",
    _TEXT,
    unescape,
    "JSON escapes in the text are undone a second time.",
)
_rows.streamed(
    "delta-whitespace-stripped",
    "text_altered",
    "unicode-stream",
    "choices.delta.content",
    str.strip,
    "Each delta is stripped of its spaces.",
)
_rows.plain(
    "arguments-mojibake",
    "mojibake",
    "tool-parallel",
    "choices.message.tool_calls.function.arguments",
    _as_latin1,
    "The UTF-8 of a call's arguments was read as Latin-1.",
)
_rows.refuses(
    "invalid-utf8-aborts-reply",
    "server_error",
    "unicode",
    lambda body: not json.dumps(body.get("response_format"), ensure_ascii=False).isascii(),
    "Invalid UTF-8 byte in the model's output",
    500,
)
_rows.both(
    "raw-unicode-line-separators",
    "",
    ("chat", "stream"),
    "system_fingerprint",
    "fp\u2028\u2029\x85",
    "A JSON string holds U+2028, U+2029 and U+0085, unescaped.",
)


def _is_prose(output: Output, request: Request) -> bool:
    return bool(output.text) and not (format_of(request.body) or request.body.get("stop"))


@fault("events", "stream_text_differs", "unicode-stream")
def first_delta_lost(events: list[Any], request: Request) -> None:
    """A stream loses its first token."""
    next(text_deltas(events), {})["content"] = ""


@fault("output", "replacement_at_limit", "token-limit")
def replacement_char_at_token_cap(output: Output, request: Request) -> None:
    """A plain answer that the token limit cuts inside a character ends in U+FFFD."""
    if output.text and output.finish == "length" and not request.body.get("stream"):
        output.text[-1] = "\ufffd"


@fault("output", "replacement_unproven", "chat")
def model_writes_replacement_char(output: Output, request: Request) -> None:
    """Free text has a U+FFFD, which a model can write by itself."""
    if _is_prose(output, request) and len(output.text) > 1:
        output.text[0] += "\ufffd"


@fault("output", "tool_arguments_resent", "tool-typed")
def non_ascii_arguments_corrupted(output: Output, request: Request) -> None:
    """Streamed arguments with non-ASCII text come once escaped, and then again unescaped."""
    if request.body.get("stream") and output.finish == "tool_calls":
        rewrite_arguments(
            output, lambda text: text if text.isascii() else json.dumps(json.loads(text)) + text
        )


@fault("output", "template_token_leaked", "chat stream")
def template_token_leaked(output: Output, request: Request) -> None:
    """The chat template's end token is left in the answer."""
    if output.text and output.finish == "stop":
        output.text.append("<|im_end|>")


@fault("output", "reasoning_in_content", "chat stream")
def think_block_in_content(output: Output, request: Request) -> None:
    """Tagged reasoning is left in the content."""
    if output.text and output.finish == "stop":
        output.text[:0] = ["<think>", "Easy.", "</think>"]
        output.tokens += 3


def _think_to_limit(output: Output) -> None:
    thought = tokenize(f" {_THOUGHT}") * 1000
    output.reasoning = thought[: output.tokens] + output.spend(thought)
    output.text, output.calls, output.finish = [], [], "length"


@fault("output", "reasoning_as_content", "token-limit-other")
def truncated_reasoning_as_content(output: Output, request: Request) -> None:
    """Reasoning that the token limit cuts off is the content of a plain reply, though not of a stream."""
    if output.finish == "length" and not (output.calls or request.body.get("tools")):
        _think_to_limit(output)
        if not request.body.get("stream"):
            output.text, output.reasoning = output.reasoning, []


@fault("output", "reasoning_budget", "chat")
def budget_spent_on_reasoning(output: Output, request: Request) -> None:
    """The model reasons until the token limit, and never answers."""
    _think_to_limit(output)


@fault("body", "", "chat")
@fault("events", "", "stream", name="stream-reasoning-field-name-varies")
def reasoning_field_name_varies(reply: Json | list[Any], request: Request) -> None:
    """Reasoning comes under reasoning, not reasoning_content."""
    for message in messages(reply)[:1]:
        message["reasoning"] = _THOUGHT


@fault("events", "", "stream")
def whitespace_only_reasoning(events: list[Any], request: Request) -> None:
    """A blank reasoning delta comes before the answer."""
    events.insert(1, chunk_like(events, {"reasoning_content": "\n\n"}))


@fault("events", "", "stream")
def empty_string_reasoning_delta(events: list[Any], request: Request) -> None:
    """The first delta has empty reasoning and null content."""
    messages(events)[0].update(reasoning_content="", content=None)
