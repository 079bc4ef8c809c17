"""The handshake: seven probes of one request each, with no sampling parameters."""

from __future__ import annotations

from ..http.exchange import Request
from ..report.model import Json
from ..rules.features import chat as features
from ..wire.expectation import Expectation
from .probe import Probe, Step
from .prompts import (
    COUNTING,
    GREETING,
    PROSE_QUESTION,
    RECORD,
    RECORD_ORDER,
    TALLY,
    chat,
    named,
    strict_format,
)

MODELS = Step("models", "models", lambda config: Request("GET", "/models"))
CHAT = chat("chat", GREETING, step={"plain": True}, expect=Expectation(is_small=True))
STREAM = chat(
    "stream", COUNTING, stream=True, step={"plain": True}, expect=Expectation(is_small=True)
)
WITH_USAGE: Json = {"stream": True, "stream_options": {"include_usage": True}}
STREAM_USAGE = chat(
    "stream-usage", GREETING, expect=Expectation(tests=features.STREAM_USAGE), **WITH_USAGE
)
_FORCED: Json = {"tools": [RECORD], "tool_choice": named(RECORD)}
TOOLS = chat("tools", RECORD_ORDER, expect=Expectation(tests=features.FORCED_TOOL), **_FORCED)

_CORE = ("core",)
PROBES = (
    Probe("models", "models", "a readable model list that has the chosen model", (MODELS,), _CORE),
    Probe("chat", "chat", "one completion: its shape, text, ending and usage", (CHAT,), _CORE),
    Probe(
        "stream",
        "streaming",
        "one stream: its events, id, text, ending and [DONE]",
        (STREAM,),
        _CORE,
    ),
    Probe(
        "stream-usage",
        "streaming",
        "the closing usage chunk of a stream",
        (STREAM_USAGE,),
        _CORE,
        needs=("stream",),
    ),
    Probe("tools", "tools", "one forced function call", (TOOLS,), _CORE, needs=("chat",)),
    Probe(
        "tool-stream",
        "tools",
        "one forced function call, streamed",
        (chat("tool-stream", RECORD_ORDER, stream=True, **_FORCED),),
        _CORE,
        needs=("stream", "tools"),
    ),
    Probe(
        "json",
        "structured output",
        "a strict schema that the prompt does not give away",
        (
            chat(
                "json",
                PROSE_QUESTION,
                response_format=strict_format("count", TALLY),
                expect=Expectation(tests=features.JSON_SCHEMA),
            ),
        ),
        _CORE,
        needs=("chat",),
    ),
)
