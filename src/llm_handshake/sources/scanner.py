"""Finds the JSON objects and event data in any text, in one pass.

It knows nothing of terminals, loggers or browsers. Whatever is not an object, or the payload of
a `data:` field, is only the text before the next one. The search goes on from the place where an
object ended or broke, so no part of the text is parsed more than a few times.
"""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ..report.model import Json

END_MARKER = "[DONE]"

_START = re.compile(
    r"""(?P<json>\{\s*")|(?P<python>\{\s*')|(?P<end>\[DONE])"""
    r"""|^[ \t]*data:[ \t]*(?P<text>(?!\{\s*["']|\[DONE]|data:)\S.*)""",
    re.MULTILINE,
)
_PYTHON_TOKEN = re.compile(r"""'(?:[^'\\\n]|\\.)*'?|"(?:[^"\\\n]|\\.)*"?|[{}]""")
_MAX_PYTHON_LENGTH = 256 * 1024  # its parser takes far more memory than JSON's
_FIRST_WINDOW = 1024
_CONTEXT = 400  # how many characters before a piece are kept
_LONGEST_TOKEN = 12  # longer than any JSON word or escape that a window's end can split
_decode = json.JSONDecoder().raw_decode

Kind = Literal["json", "python", "broken", "end", "text"]


class Piece(NamedTuple):
    """`kind` is "text" for a data field that holds no object, and "end" for the end marker."""

    kind: Kind
    text: str  # in JSON, if it is an object
    value: Json  # empty unless it is a whole object
    end: int = 0  # its place in the text
    start: int = 0
    before: str = ""  # the text just before it, back to the previous piece at most


def pieces_in(text: str) -> Iterator[Piece]:
    position = 0
    while True:
        found = _START.search(text, position)
        if not found:
            return
        start = found.start(found.lastgroup or 0)
        before = text[max(position, start - _CONTEXT) : start]
        if found["json"]:
            piece = _json_object(text, start)
        elif found["python"]:
            piece = _python_object(text, start)
        elif found["end"]:
            piece = Piece("end", END_MARKER, {}, found.end())
        else:
            piece = Piece("text", found["text"].rstrip(), {}, found.end())
        yield piece._replace(start=start, before=before)
        position = piece.end


def _broken(text: str, start: int, end: int) -> Piece:
    return Piece("broken", text[start:end], {}, end)


def _json_object(text: str, start: int) -> Piece:
    """Parses a growing window, because an error costs the length of all the text before it."""
    size = _FIRST_WINDOW
    while True:
        window = text[start : start + size]
        try:
            value, length = _decode(window)
        except json.JSONDecodeError as error:
            # An unterminated string is reported where it starts, but it ran to the window's end.
            reached = len(window) if error.msg.startswith("Unterminated") else error.pos
            may_go_on = reached > len(window) - _LONGEST_TOKEN
            if not may_go_on or start + size >= len(text):
                return _broken(text, start, start + max(reached, 1))
            size *= 4
        except (RecursionError, ValueError):  # ValueError: an integer of thousands of digits
            return _broken(text, start, start + len(window))
        else:
            return Piece("json", window[:length], value, start + length)


def _python_object(text: str, start: int) -> Piece:
    """A dict as Python prints it, which is how its SDKs show an error's body."""
    end = _closing_brace(text, start)
    value = python_literal(text[start:end])
    if not isinstance(value, dict):
        return _broken(text, start, end)
    try:
        as_json = json.dumps(value)
    except (TypeError, ValueError):  # such as a set, or the ... of a shortened list
        return _broken(text, start, end)
    return Piece("python", as_json, json.loads(as_json), end)


def _closing_brace(text: str, start: int) -> int:
    """Where the braces balance, or else where the search stopped."""
    limit = min(start + _MAX_PYTHON_LENGTH, len(text))
    depth = 0
    for token in _PYTHON_TOKEN.finditer(text, start, limit):
        if token[0] == "{":
            depth += 1
        elif token[0] == "}":
            depth -= 1
        if depth == 0:
            return token.end()
    return limit


def python_literal(source: str) -> Any:
    """The value of a Python literal, or None if the text is not one. Nothing is run."""
    if len(source) > _MAX_PYTHON_LENGTH:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an unknown escape would be printed with its line
        try:
            return ast.literal_eval(source)
        except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError, OverflowError):
            return None
