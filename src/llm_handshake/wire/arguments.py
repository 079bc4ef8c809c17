"""Tells a model's slip in a call's arguments from the damage that a server does to them.

A model writes a whole object and gets a detail wrong: a word without quotes, a comment, a comma
too many. A parser or a gateway loses a piece, adds one, or encodes the text again.
"""

from __future__ import annotations

import re

from .jsontext import loads_or_none

_MAX_LENGTH = 100_000  # a longer text is not examined
_TOKEN = re.compile(
    r"""
      (?P<comment> //[^\n]*\n? | /\*.*?(?:\*/|\Z) )
    | (?P<value> "(?:[^"\\]|\\.)*" | [^\s"{}\[\],:] [^"{}\[\],:]* )
    | (?P<unclosed> ".* )
    | \S
    """,
    re.VERBOSE | re.DOTALL,
)


def is_object_with_slip(text: str) -> bool:
    """Whether text that is not JSON still has the outline of exactly one whole object."""
    if len(text) > _MAX_LENGTH or text.startswith("{'"):  # a server's str() of a Python dict
        return False
    outline = "".join(map(_outline_of, _TOKEN.finditer(text)))
    outline = outline.replace(",}", "}").replace(",]", "]")
    return isinstance(loads_or_none(outline), dict)


def _outline_of(token: re.Match[str]) -> str:
    if token["comment"] and token[0].endswith(("\n", "*/")):
        return ""
    return '"x"' if token["value"] else token[0]


def is_encoded_twice(value: object) -> bool:
    return isinstance(value, str) and isinstance(loads_or_none(value), dict)
