"""Whether an answer has the format that was asked for."""

from __future__ import annotations

import re

from ...findings.describe import kind_of
from ...findings.rule import Findings, Found, Topic, openapi
from ...wire.ask import OutputFormat
from ...wire.jsontext import JsonError, loads, loads_or_none
from ...wire.reply import Reply
from ...wire.schema import misfit
from ...wire.turn import Ending, Turn
from .text import STREAM_DIFFERS, TEMPLATE_TOKEN, THINK_TAGS, check_constant, check_lost_escapes

TOPIC = Topic("Structured output", needs_content=True, order=5)

_SOURCE = openapi("ResponseFormatJsonSchema")

IGNORED = TOPIC.rule(
    "response_format_ignored",
    "fail",
    "server",
    "The response format is accepted and not enforced.",
    why="Callers parse the answer as JSON and fail. "
    "The prompt asked for prose, so only enforcement gives JSON.",
    fix="Constrain decoding to the format, or refuse it with a 400.",
    workaround="As a stopgap, ask for the JSON in the prompt, validate the answer and retry.",
    bad='"content": "Hello!"',
    good='"content": "{\\"n\\": 8}"',
    source=_SOURCE,
    any_client=True,
    symptom_of=(STREAM_DIFFERS, TEMPLATE_TOKEN, THINK_TAGS),
)
FENCED = TOPIC.rule(
    "json_fenced",
    "fail",
    "server",
    "The requested JSON comes inside a Markdown code fence.",
    why="Callers parse the whole content, and the fence is not JSON.",
    fix="Constrain decoding from the first token.",
    workaround="As a stopgap, strip the code fence before you parse the answer.",
    bad='```json\\n{"n": 8}\\n```',
    good='{"n": 8}',
    source=_SOURCE,
    any_client=True,
)
SURROUNDED = TOPIC.rule(
    "json_with_extra_text",
    "fail",
    "server",
    "The requested JSON has other text before or after it.",
    why="Callers parse the whole content, and fail on the stray text.",
    fix="Send the JSON alone; look for a reasoning parser that leaves words behind.",
    bad='Here it is: {"n": 8}',
    good='{"n": 8}',
    source=_SOURCE,
    any_client=True,
    symptom_of=(STREAM_DIFFERS, TEMPLATE_TOKEN, THINK_TAGS),
)
INVALID = TOPIC.rule(
    "json_invalid",
    "fail",
    "server",
    "A finished answer in a JSON format is not a JSON object.",
    why="Callers fail to parse it. "
    "It was reported as complete, so the token limit is not the cause.",
    fix="Constrain decoding to the format, "
    "and look for deltas that are lost or changed on the way.",
    bad='{"n": 8',
    good='{"n": 8}',
    source=_SOURCE,
    any_client=True,
    symptom_of=(STREAM_DIFFERS, TEMPLATE_TOKEN, THINK_TAGS),
)
SAMPLE = TOPIC.rule(
    "json_schema_sample",
    "fail",
    "server",
    "The answer is JSON, but does not fit the strict schema.",
    why="Applications skip validation under strict, and get data of the wrong shape.",
    fix="Enforce the whole schema, or refuse what cannot be enforced with a 400.",
    workaround="As a stopgap, validate the answer and retry.",
    bad='{"n": "eight"} for an integer',
    good='{"n": 8}',
    source=_SOURCE,
    any_client=True,
    symptom_of=(STREAM_DIFFERS,),
)
IN_REASONING = TOPIC.rule(
    "json_in_reasoning",
    "fail",
    "server",
    "The requested JSON is returned as reasoning, and the answer is empty.",
    why="Callers parse an empty string. "
    "The schema was enforced on text that the server then treated as reasoning.",
    fix="Enforce the schema only after the thinking block.",
    workaround="Turn thinking off in requests with a response format.",
    bad='"content": "", "reasoning_content": "{\\"n\\": 8}"',
    good='"content": "{\\"n\\": 8}"',
    source="https://github.com/lmstudio-ai/lmstudio-bug-tracker/issues/1698",
    any_client=True,
    hides=(STREAM_DIFFERS,),
)
TRUNCATED = TOPIC.rule(
    "reply_truncated",
    "warn",
    "model",
    "The token limit ended the answer before it could be judged.",
    why="Unfinished JSON or a missing call says nothing about the server.",
    fix="Raise --max-output-tokens.",
    bad='{"n": with "finish_reason": "length"',
    good='{"n": 8} with "finish_reason": "stop"',
    source=_SOURCE,
    hides=(STREAM_DIFFERS,),
)

_OBJECT_INSIDE = re.compile(r'\{\s*["}]')
_VALID_STARTS = ("{", "[", "`", "<")  # of JSON, of a fence or of reasoning


def check(reply: Reply) -> Findings:
    wanted = reply.ask.format
    if reply.exchange.hung_up or not wanted or wanted.kind not in ("json_object", "json_schema"):
        return
    for turn in reply.turns:
        if turn.calls or turn.declined:
            continue
        if turn.text.strip():
            yield from _check_text(wanted, turn)
        elif turn.ending is Ending.FINISHED and _fits_strict_schema(wanted, turn.reasoning):
            seen = "no text, and the JSON as reasoning"
            yield IN_REASONING.at(turn.paths.content, "the JSON", seen)


def _fits_strict_schema(wanted: OutputFormat, text: str) -> bool:
    value = loads_or_none(text)
    return wanted.strict and isinstance(value, dict) and not misfit(value, wanted.schema)


def _check_text(wanted: OutputFormat, turn: Turn) -> Findings:
    path = turn.paths.text
    try:
        value = loads(turn.text)
    except JsonError as error:
        yield _explain_unparsed(wanted, turn, error)
        return
    if wanted.kind == "json_object" and not isinstance(value, dict):
        yield INVALID.at(path, "a JSON object", kind_of(value))
    elif wanted.strict:
        wrong = misfit(value, wanted.schema)
        if wrong:
            damage = next(check_constant(wrong, path, enforced=True), None)
            expected = f"{wrong.expected} at {wrong.path}"
            yield damage or SAMPLE.at(path, expected, kind_of(wrong.value))


def _explain_unparsed(wanted: OutputFormat, turn: Turn, error: JsonError) -> Found:
    text = turn.text.strip()
    path = turn.paths.text
    expected = f"JSON, for {wanted.kind}"
    if turn.cut and text.startswith(_VALID_STARTS):
        return TRUNCATED.at(path, expected, "its beginning")
    if text.startswith("```") and "{" in text:
        return FENCED.at(path, expected, "a code fence")
    if not text.startswith("{"):
        if _OBJECT_INSIDE.search(text):
            return SURROUNDED.at(path, expected, "text, then JSON")
        return IGNORED.at(path, expected, "prose")
    if error.kind == "extra":
        return SURROUNDED.at(path, expected, "JSON, then text")
    damage = next(check_lost_escapes(text, wanted.schema, path), None)
    return damage or INVALID.at(path, expected, str(error))
