"""Text that is easy to damage. A constant in a strict schema gets it out of any model, exactly."""

from __future__ import annotations

from ..rules.errors import features
from ..rules.turn.text import check_same_when_streamed
from ..wire.ask import Ask, user
from .probe import Probe, compare
from .prompts import closed_object, strict_format
from .suite import Suite

# OpenAI allows no quote or line break in a strict constant.
SAMPLE = "C:\\new\\tab да 你 😀 cafe\u0301 end"

_FORMAT = strict_format("sample", closed_object(text={"type": "string", "enum": [SAMPLE]}))
_ASK = Ask(user("Give the only text that the schema allows."), limit=96, format=_FORMAT)


def probes(suite: Suite) -> list[Probe]:
    plain = suite.step("unicode", _ASK, tests=features.SCHEMA_FEATURE)
    streamed = suite.step(
        "unicode-stream", _ASK._replace(stream=True), tests=features.SCHEMA_FEATURE
    )
    summary = "escapes, Cyrillic, CJK, emoji and combining marks arrive intact"
    return [
        suite.probe(plain, "text", summary, ("text",), ("json",), exercises=("unicode",)),
        suite.probe(
            streamed,
            "text",
            "the same, streamed",
            ("text",),
            ("json", "stream"),
            script=compare(check_same_when_streamed, streamed=streamed, plain=plain),
            exercises=("unicode",),
        ),
    ]
