"""Text that is easy to damage. A constant in a strict schema gets it out of any model, exactly."""

from __future__ import annotations

from ..rules.features import chat as features
from ..rules.text import check_same_when_streamed
from ..wire.expectation import Expectation
from .probe import Probe
from .prompts import chat, closed_object, strict_format

# Escapes, Cyrillic, CJK, an emoji and a combining mark. OpenAI allows no quote or line break in a strict constant.
SAMPLE = "path C:\\new\\table Привет 你好 😀 cafe\u0301 end"

_FORMAT = strict_format("sample", closed_object(text={"type": "string", "enum": [SAMPLE]}))
_PROMPT = "Give the only text that the schema allows."
_PLAIN = chat(
    "unicode",
    _PROMPT,
    96,
    response_format=_FORMAT,
    expect=Expectation(tests=features.SCHEMA_FEATURE),
)

PROBES = (
    Probe(
        "unicode",
        "text",
        "escapes, Cyrillic, CJK, emoji and combining marks arrive intact",
        (_PLAIN,),
        ("text",),
        needs=("json",),
    ),
    Probe(
        "unicode-stream",
        "text",
        "the same, streamed",
        (
            chat(
                "unicode-stream",
                _PROMPT,
                96,
                response_format=_FORMAT,
                expect=Expectation(tests=features.SCHEMA_FEATURE),
                stream=True,
            ),
        ),
        ("text",),
        borrows=(_PLAIN,),
        compare=check_same_when_streamed,
        needs=("json", "stream"),
    ),
)
