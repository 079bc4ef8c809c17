"""The marks that people leave where they shorten a text, or hide a part of it."""

from __future__ import annotations

import re

_DOTS = r"\.\.\.|…|⋮|。。。"
# These say that something is left out. 省略 is "omitted" in Chinese and Japanese.
OMISSION = re.compile(rf"{_DOTS}|省略|\b(snip|omit|truncat|skip|elid)\w*", re.IGNORECASE)
# These may say so too, as in "20 more chunks". They are also common in titles and log prefixes.
COUNTING_WORD = re.compile(r"\b(more|many|etc|later|lines|chunks|events|so on)\b", re.IGNORECASE)
ELISION = re.compile(f"{OMISSION.pattern}|{COUNTING_WORD.pattern}", re.IGNORECASE)
# A line that is no part of an event stream.
OTHER_LINE = re.compile(r"^(?!data:|event:|id:|retry:|:).+", re.MULTILINE)

_PLACEHOLDER = rf"(?:<[\w -]{{1,30}}>|xxx|\*\*\*|redacted|{_DOTS})"
_ANY_TEXT = r'(?:[^"\\]|\\.){0,200}'
_HIDDEN = re.compile(rf'(id|arguments)" ?: ?"[^"\\]{{0,40}}{_PLACEHOLDER}', re.IGNORECASE)
_SHORTENED = re.compile(rf'"(text|arguments)" ?: ?"{_ANY_TEXT}(?:{_DOTS})[ \]}}]{{0,4}}"')
_STAND_IN = re.compile(
    rf'"(\w{{1,40}})" ?: ?"[\[(x*]{{0,40}}(?:{_PLACEHOLDER}|omitted)[\])]?"', re.IGNORECASE
)
_DOTS_IN_FIELD = re.compile(rf'^(data)?: ?[{{\[ ]{{0,3}}({_DOTS})[^"\n]*$', re.MULTILINE)
_SHORT_NOTE = 40  # characters


def has_note_of_omission(text: str) -> bool:
    """Whether a line of a body says that something is left out there."""
    if _DOTS_IN_FIELD.search(text):
        return True
    return any(_is_note_of_omission(line[0]) for line in OTHER_LINE.finditer(text))


def _is_note_of_omission(line: str) -> bool:
    if '"' in line:
        return False
    signs = ELISION if len(line) < _SHORT_NOTE else OMISSION
    return bool(signs.search(line))


def hidden_members(text: str) -> tuple[str, ...]:
    """Which of "id" and "arguments" have a placeholder in their value."""
    return tuple({name.lower() for name in _HIDDEN.findall(text)})


def shortened_members(text: str) -> tuple[str, ...]:
    """Which of "text" and "arguments" end in dots. A model may have written those."""
    return tuple(set(_SHORTENED.findall(text)))


def replaced_members(text: str) -> tuple[str, ...]:
    """The members whose whole value is a placeholder, whatever type it had."""
    return tuple(set(_STAND_IN.findall(text)))
