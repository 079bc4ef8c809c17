"""Faults in the text of an answer."""

from __future__ import annotations

import unicodedata

from ...generation import Output
from ...messages import Request
from . import common, pair
from .edits import (
    answer_instead,
    as_latin1,
    rewrite_text,
    rewrite_tokens,
    split_characters,
    unescape,
)

_LAST_16_BIT = "\uffff"  # a later character needs four bytes, or two surrogates


def _without_four_byte_characters(text: str) -> str:
    return "".join(character for character in text if character <= _LAST_16_BIT)


def _first_surrogate(character: str) -> str:
    if character <= _LAST_16_BIT:
        return character
    first_unit = character.encode("utf-16-be")[:2]
    return chr(int.from_bytes(first_unit, "big"))


@pair("output", "replacement_character", "unicode", "unicode-stream")
def replacement_char_from_token_split(output: Output, request: Request) -> None:
    """Bytes are decoded one at a time, so other scripts arrive as U+FFFD."""
    rewrite_tokens(output, split_characters)


@pair("output", "mojibake", "unicode", "unicode-stream")
def mojibake(output: Output, request: Request) -> None:
    """The text's UTF-8 was read as Latin-1."""
    rewrite_tokens(output, as_latin1)


@pair("output", "text_altered", "unicode", "unicode-stream")
def emoji_dropped(output: Output, request: Request) -> None:
    """Four-byte characters are dropped."""
    rewrite_tokens(output, _without_four_byte_characters)


@pair("output", "lone_surrogate", "unicode", "unicode-stream")
def lone_surrogate(output: Output, request: Request) -> None:
    """An emoji loses the second half of its surrogate pair."""
    rewrite_tokens(output, lambda token: "".join(map(_first_surrogate, token)))


@common("output", "text_altered", "unicode", "plain")
def text_normalised(output: Output, request: Request) -> None:
    """Combining marks are composed."""
    rewrite_text(output, lambda text: unicodedata.normalize("NFC", text))


@common("output", "text_unescaped_twice", "unicode", "plain")
def text_unescaped_twice(output: Output, request: Request) -> None:
    """JSON escapes in the text are undone a second time."""
    rewrite_text(output, unescape)


@common("output", "text_altered", "unicode-stream", "stream")
def delta_whitespace_stripped(output: Output, request: Request) -> None:
    """Each delta is stripped of its spaces."""
    rewrite_tokens(output, str.strip)


@common("output", "stream_text_differs", "unicode-stream", "stream")
def first_delta_lost(output: Output, request: Request) -> None:
    """A stream loses its first token."""
    if output.text:
        output.text[0] = ""


@common("output", "replacement_at_limit", "token-limit", "plain")
def replacement_char_at_token_cap(output: Output, request: Request) -> None:
    """A plain answer that the token limit cuts inside a character ends in U+FFFD."""
    if output.text and output.finish == "length":
        output.text[-1] = "\ufffd"


@common("output", "replacement_unproven", "chat")
def model_writes_replacement_char(output: Output, request: Request) -> None:
    """Free text has a U+FFFD, which a model can write by itself."""
    is_free_text = output.task.format == "text" and not output.task.stops
    if is_free_text and len(output.text) > 1:
        output.text[0] += "\ufffd"


@common("output", "template_token_leaked", "chat stream")
def template_token_leaked(output: Output, request: Request) -> None:
    """The chat template's end token is left in the answer."""
    if output.text and output.finish == "stop":
        output.text.append("<|im_end|>")


@common("output", "empty_reply", "chat")
def model_says_nothing(output: Output, request: Request) -> None:
    """The model ends its turn at once when it is only greeted."""
    if output.text[:1] == ["Hello"]:
        output.text = []
        output.tokens = 1


@common("output", "model_declined", "chat")
def content_filtered(output: Output, request: Request) -> None:
    """A content filter ends every answer before its first word."""
    answer_instead(output, [], "content_filter")
