"""Request parameters, each judged by its effect."""

from __future__ import annotations

from ..config import Config
from ..http.exchange import Request
from ..rules import limits
from ..rules.chat import check_countable
from ..rules.features import chat as features
from ..wire.expectation import Expectation
from .probe import Probe, Step, post
from .prompts import (
    CHAT_ROUTE,
    FEW_TOKENS,
    GREETING,
    PROSE_QUESTION,
    STORY,
    chat,
    chat_body,
    closed_object,
    say,
    strict_format,
)

_SHORT_LIMIT = 6
LIMIT = chat(
    "token-limit", STORY, _SHORT_LIMIT, tests_limit=True, expect=Expectation(any_answer=True)
)

# Worked examples make a tiny model repeat the sentence. The stop sequence spans tokens, which shows leaks.
_REPEAT = "Repeat this sentence exactly: "
_STOP_PROMPT = [
    say("user", _REPEAT + "A red boat sails past the old mill."),
    say("assistant", "A red boat sails past the old mill."),
    say("user", _REPEAT + "Two cats sleep on a warm roof."),
    say("assistant", "Two cats sleep on a warm roof."),
    say("user", _REPEAT + "The quick brown fox jumps over the lazy dog."),
]
_STOP = ["fox jumps"]

# OpenAI refuses JSON mode unless the prompt has the word in it. This one has it, and still asks for prose.
_ABOUT_JSON = "Is JSON a text format? Answer in one short sentence."

_NESTED = {
    **closed_object(
        verdict=closed_object(
            grade={"type": "string", "enum": ["amber", "teal"]}, sure={"type": "boolean"}
        ),
        marks={"type": "array", "items": {"$ref": "#/$defs/mark"}, "minItems": 1, "maxItems": 2},
        spare={"anyOf": [{"type": "boolean"}, {"type": "null"}]},
    ),
    "$defs": {"mark": closed_object(side={"type": "string", "enum": ["port", "starboard"]})},
}


def _other_limit(config: Config) -> Request:
    """Streamed, so that we can leave once it is clear that the limit is ignored: nothing else bounds this request."""
    body = chat_body(config, STORY, _SHORT_LIMIT, stream=True)
    body[config.other_token_limit_field] = body.pop(config.token_limit_field)
    return post(config, CHAT_ROUTE, body, hang_up_after=5 * _SHORT_LIMIT)


_GROUP = ("parameters",)
PROBES = (
    Probe(
        "token-limit",
        "parameters",
        "the configured token-limit field cuts the answer, and says so",
        (LIMIT,),
        _GROUP,
        compare=limits.check_limit_reached,
        needs=("chat",),
    ),
    Probe(
        "token-limit-other",
        "parameters",
        "the other token-limit field does too",
        (
            Step(
                "token-limit-other",
                "chat",
                _other_limit,
                model="chat",
                inference=True,
                expect=Expectation(any_answer=True),
            ),
        ),
        _GROUP,
        borrows=(LIMIT,),
        compare=limits.check_other_field,
        needs=("stream",),
    ),
    Probe(
        "stop",
        "parameters",
        "a stop sequence ends the answer and is left out of it",
        (chat("stop", _STOP_PROMPT, 32, stop=_STOP, expect=Expectation(tests=features.STOP)),),
        _GROUP,
        compare=limits.check_stop_reached,
        needs=("chat",),
    ),
    Probe(
        "stop-stream",
        "parameters",
        "the same, streamed",
        (
            chat(
                "stop-stream",
                _STOP_PROMPT,
                32,
                stop=_STOP,
                expect=Expectation(tests=features.STOP),
                stream=True,
            ),
        ),
        _GROUP,
        compare=limits.check_stop_reached,
        needs=("stream",),
    ),
    Probe(
        "n",
        "parameters",
        "n: 2 gives two choices",
        (
            chat(
                "n",
                GREETING,
                FEW_TOKENS,
                n=2,
                expect=Expectation(tests=features.N, any_answer=True),
            ),
        ),
        _GROUP,
        compare=check_countable,
        needs=("chat",),
    ),
    Probe(
        "logprobs",
        "parameters",
        "log probabilities and their alternatives come back",
        (
            chat(
                "logprobs",
                GREETING,
                FEW_TOKENS,
                logprobs=True,
                top_logprobs=2,
                expect=Expectation(tests=features.LOGPROBS),
            ),
        ),
        _GROUP,
        needs=("chat",),
    ),
    Probe(
        "json-object",
        "structured output",
        "JSON mode gives a JSON object, though the prompt asks for prose",
        (
            chat(
                "json-object",
                _ABOUT_JSON,
                64,
                response_format={"type": "json_object"},
                expect=Expectation(tests=features.JSON_OBJECT),
            ),
        ),
        _GROUP,
        needs=("chat",),
    ),
    Probe(
        "json-nested",
        "structured output",
        "a strict schema with nesting, an array, enums, anyOf and $ref",
        (
            chat(
                "json-nested",
                PROSE_QUESTION,
                response_format=strict_format("review", _NESTED),
                expect=Expectation(tests=features.SCHEMA_FEATURE),
            ),
        ),
        _GROUP,
        needs=("json",),
    ),
)
