"""Request parameters, each judged by its effect."""

from __future__ import annotations

from collections.abc import Callable

from ..findings.rule import Findings
from ..rules.errors import features
from ..rules.turn import limits, stop
from ..rules.turn.answer import check_countable
from ..wire.ask import Ask, Message, user
from .json_mode import json_mode_probe
from .probe import Probe, compare
from .prompts import FEW_TOKENS, GREETING, PROSE_QUESTION, closed_object, strict_format
from .step import Step
from .suite import Suite

# Worked examples make a tiny model repeat the sentence.
_REPEAT = "Repeat this sentence exactly: "
_STOP_PROMPT = (
    Message("user", _REPEAT + "A red boat sails past the old mill."),
    Message("assistant", "A red boat sails past the old mill."),
    Message("user", _REPEAT + "Two cats sleep on a warm roof."),
    Message("assistant", "Two cats sleep on a warm roof."),
    Message("user", _REPEAT + "The quick brown fox jumps over the lazy dog."),
)
# The stop sequence spans tokens, which shows leaks.
_STOP = Ask(_STOP_PROMPT, limit=32, stops=("fox jumps",))


_NESTED = {
    **closed_object(
        check=closed_object(sure={"type": "boolean"}),
        marks={"type": "array", "items": {"$ref": "#/$defs/mark"}, "minItems": 1, "maxItems": 1},
        extra={"anyOf": [{"type": "boolean"}, {"type": "null"}]},
    ),
    "$defs": {"mark": closed_object(side={"type": "string", "enum": ["port", "bow"]})},
}

_GROUPS = ("parameters",)


def probes(suite: Suite) -> list[Probe]:
    summary = "the token limit cuts the answer, and the reply says so"
    found = [
        _probe(suite, suite.cut_story, summary, "token-limit", "chat", limits.check_limit_reached)
    ]
    if "stops" in suite.dialect.can_ask:
        found += _stop_probes(suite)
    if "choices" in suite.dialect.can_ask:
        found.append(_choices_probe(suite))
    if "logprobs" in suite.dialect.can_ask:
        found.append(_logprobs_probe(suite))
    if "json_mode" in suite.dialect.can_ask:
        found.append(json_mode_probe(suite))
    return [*found, _nested_schema_probe(suite)]


def _probe(
    suite: Suite,
    step: Step,
    summary: str,
    capability: str,
    needs: str,
    check: Callable[..., Findings],
) -> Probe:
    script = compare(check, reply=step)
    return suite.probe(
        step, "parameters", summary, _GROUPS, (needs,), script=script, exercises=(capability,)
    )


def _stop_probes(suite: Suite) -> list[Probe]:
    plain = suite.step("stop", _STOP, tests=features.STOP)
    streamed = suite.step("stop-stream", _STOP._replace(stream=True), tests=features.STOP)
    summary = "a stop sequence ends the answer and is left out of it"
    return [
        _probe(suite, plain, summary, "stop", "chat", stop.check_stop_reached),
        _probe(suite, streamed, "the same, streamed", "stop", "stream", stop.check_stop_reached),
    ]


def _choices_probe(suite: Suite) -> Probe:
    # vLLM refuses several choices at temperature 0.
    ask = Ask(user(GREETING), choices=2)
    step = suite.counted_step("n", ask, tests=features.N, greedy=False)
    return _probe(suite, step, "n: 2 gives two choices", "several-choices", "chat", check_countable)


def _logprobs_probe(suite: Suite) -> Probe:
    # At temperature 0, a server that reports probabilities after sampling has only one token.
    ask = Ask(user(GREETING), limit=FEW_TOKENS, logprobs=True, top_logprobs=2)
    step = suite.step("logprobs", ask, tests=features.LOGPROBS, greedy=False)
    summary = "log probabilities and their alternatives come back"
    return suite.probe(step, "parameters", summary, _GROUPS, ("chat",), exercises=("logprobs",))


def _nested_schema_probe(suite: Suite) -> Probe:
    ask = Ask(user(PROSE_QUESTION), format=strict_format("review", _NESTED))
    return suite.probe(
        suite.step("json-nested", ask, tests=features.SCHEMA_FEATURE),
        "structured output",
        "a strict schema with nesting, an array, enums, anyOf and $ref",
        _GROUPS,
        ("json",),
        exercises=("structured-output",),
    )
