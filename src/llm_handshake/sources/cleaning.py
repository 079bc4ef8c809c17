"""Takes out of a text what terminals and loggers put inside its JSON, where it would break it."""

from __future__ import annotations

import re

from ..wire.jsontext import as_text, loads_or_none
from .scanner import python_literal

_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}[mK]")
# Quote marks, or a name and a bar, before each line. No line of JSON starts so.
_MARGIN = re.compile(r"^(?:(?:> ?)+|[\w.-]{0,60} {0,40}[|│] )", re.MULTILINE)
_RIGHT_BORDER = re.compile(r"│$", re.MULTILINE)  # of a box that a program draws in a terminal
# In pretty-printed JSON, nothing but an indent comes before an object's first member.
_BEFORE_FIRST_MEMBER = re.compile(r"""\{ ?\n([^\n"{}]{0,200}[^\s"{}])[ \t]{2,12}"\w+" ?:""")
# A remark that someone has put beside a member of pretty-printed JSON.
_REMARK = re.compile(
    r"""^([ \t]*"\w+" ?: ?(?:"[^"\\\n]*(?:\\.[^"\\\n]*)*",?|[^\s"]+))[ \t]+(?://|#|<-|←).*""",
    re.MULTILINE,
)
_IN_SINGLE_QUOTES = r"[^'\\\n]*(?:\\.[^'\\\n]*)*'"
_PRINTED_BYTES = re.compile(rf"\bb'(?=\{{|data:|event:){_IN_SINGLE_QUOTES}")
# As Python and Node print a string. In a Python dict, it is a member such as a call's arguments.
_PRINTED_STRING = re.compile(
    rf"""(?<![\w\\])(?<!':\s)'(?=(?:data: )?\{{"\w|event: ){_IN_SINGLE_QUOTES}"""
)
# The inside of a JSON string. A copy may have lost the quotes around it.
_ESCAPED_JSON = re.compile(r'(?:(?:data: )?\{\\["n]|event: )[^"\\\n]*(?:\\.[^"\\\n]*)*')


def cleaned(text: str) -> str:
    text = _COLOUR.sub("", text).replace("\N{NO-BREAK SPACE}", " ")  # from a terminal, or a page
    text = _RIGHT_BORDER.sub("", _MARGIN.sub("", text))
    text = _without_line_prefix(text)
    text = _REMARK.sub(r"\1", text)
    text = _PRINTED_BYTES.sub(_from_python, text)
    return _PRINTED_STRING.sub(_from_python, text)


def unquoted(text: str) -> str:
    """With the escapes undone in each JSON string that holds a body."""
    return _ESCAPED_JSON.sub(_from_json, text)


def _without_line_prefix(text: str) -> str:
    """Removes what a log puts before every line. Only its numbers differ from line to line."""
    prefix = _BEFORE_FIRST_MEMBER.search(text)
    if not prefix:
        return text
    pattern = r"\d+".join(map(re.escape, re.split(r"\d+", prefix[1].lstrip())))
    return re.sub(rf"(?m)^[ \t]*{pattern}", "", text)


def _from_python(found: re.Match[str]) -> str:
    """Printing doubles the backslashes, which would change the JSON."""
    if "\\" not in found[0]:
        return found[0]
    value = python_literal(found[0])
    if isinstance(value, str):
        value = value.encode(errors="replace")
    if not isinstance(value, bytes):
        return found[0]
    return "\n" + value.decode(errors="surrogateescape") + "\n"


def _from_json(found: re.Match[str]) -> str:
    inside = as_text(loads_or_none(f'"{found[0]}"'))
    return inside.encode(errors="replace").decode()
