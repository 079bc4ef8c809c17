"""Whether an answer has the format that was asked for."""

from __future__ import annotations

import re

from ...findings.describe import kind_of
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...wire import asked
from ...wire.jsontext import JsonError, loads, loads_or_none
from ...wire.reply import Reply
from ...wire.schema import misfit
from .text import check_constant, check_lost_escapes

TOPIC = Topic("Structured output", needs_content=True)

_SOURCE = openapi("ResponseFormatJsonSchema")

IGNORED = TOPIC.rule(
    "response_format_ignored",
    "fail",
    "server",
    "The response format is accepted and not enforced.",
    why="Callers parse the answer as JSON and fail. The prompt asked for prose, so only enforcement gives JSON.",
    fix="Constrain decoding to the format, or refuse it with a 400. Until then, ask for JSON in the prompt too.",
    bad='"content": "Hello!"',
    good='"content": "{\\"n\\": 8}"',
    source=_SOURCE,
    any_client=True,
)
FENCED = TOPIC.rule(
    "json_fenced",
    "fail",
    "server",
    "The requested JSON comes inside a Markdown code fence.",
    why="Callers parse the whole content, and the fence is not JSON.",
    fix="Constrain decoding from the first token, or strip the fence.",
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
)
INVALID = TOPIC.rule(
    "json_invalid",
    "fail",
    "server",
    "A finished answer in a JSON format is not a JSON object.",
    why="Callers fail to parse it. It was reported as complete, so the token limit is not the cause.",
    fix="Constrain decoding to the format, and look for deltas that are lost or changed on the way.",
    bad='{"n": 8',
    good='{"n": 8}',
    source=_SOURCE,
    any_client=True,
)
SAMPLE = TOPIC.rule(
    "json_schema_sample",
    "fail",
    "server",
    "The answer is JSON, but does not fit the strict schema.",
    why="Applications skip validation under strict, and get data of the wrong shape.",
    fix="Enforce the whole schema, or refuse what cannot be enforced with a 400.",
    bad='{"n": "eight"} for an integer',
    good='{"n": 8}',
    source=_SOURCE,
    any_client=True,
)
IN_REASONING = TOPIC.rule(
    "json_in_reasoning",
    "fail",
    "server",
    "The requested JSON is returned as reasoning, and the answer is empty.",
    why="Callers parse an empty string. The schema was enforced on text that the server then took for thinking.",
    fix="Enforce the schema only after the thinking block. Until then, turn thinking off with --extra-body.",
    bad='"content": "", "reasoning_content": "{\\"n\\": 8}"',
    good='"content": "{\\"n\\": 8}"',
    source="https://github.com/lmstudio-ai/lmstudio-bug-tracker/issues/1698",
    any_client=True,
    hides=("empty_reply", "stream_text_differs"),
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
    hides=(
        "no_tool_call",
        "parallel_unproven",
        "stream_text_differs",
        "tools_with_schema_unproven",
    ),
)

_OBJECT_INSIDE = re.compile(r'\{\s*["}]')


def check(reply: Reply) -> Findings:
    for choice in [] if reply.exchange.hung_up else reply.choices:
        if choice.text.strip() and not (choice.calls or choice.declined):
            yield from check_format(
                reply.asked, choice.text, choice.finish == "length", choice.text_path
            )
        elif (
            choice.finish == "stop"
            and not choice.calls
            and _fits_strict_schema(reply.asked, choice.reasoning)
        ):
            yield IN_REASONING.at(
                choice.text_path, "the JSON", "no text, and the JSON as reasoning"
            )


def _fits_strict_schema(request: Json, text: str) -> bool:
    wanted, value = asked.output_format(request), loads_or_none(text)
    return (
        wanted.get("strict") is True
        and isinstance(value, dict)
        and not misfit(value, wanted.get("schema"))
    )


def check_format(request: Json, text: str, cut: bool, path: str) -> Findings:
    """Judges an answer's text in any API. `cut` says that the token limit ended it."""
    wanted = asked.output_format(request)
    if wanted.get("type") not in ("json_object", "json_schema"):
        return
    try:
        value = loads(text)
    except JsonError as error:
        yield from _check_unparsed(wanted, text.strip(), error, cut, path)
        return
    if wanted["type"] == "json_object" and not isinstance(value, dict):
        yield INVALID.at(path, "a JSON object", kind_of(value))
    elif wanted.get("strict") is True and (wrong := misfit(value, wanted.get("schema"))):
        garbled = list(check_constant(wrong, path, enforced=True))
        yield from garbled or [
            SAMPLE.at(path, f"{wrong.expected} at {wrong.path}", kind_of(wrong.value))
        ]


def _check_unparsed(wanted: Json, text: str, error: JsonError, cut: bool, path: str) -> Findings:
    expected = f"JSON, for {wanted['type']}"
    if cut and text.startswith(
        ("{", "[", "`", "<")
    ):  # all of which may have been about to end well
        yield TRUNCATED.at(path, expected, "its beginning")
    elif text.startswith("```") and "{" in text:
        yield FENCED.at(path, expected, "a code fence")
    elif not text.startswith("{") and _OBJECT_INSIDE.search(text):
        yield SURROUNDED.at(path, expected, "text, then JSON")
    elif not text.startswith("{"):
        yield IGNORED.at(path, expected, "prose")
    elif error.kind == "extra":
        yield SURROUNDED.at(path, expected, "JSON, then text")
    else:
        yield next(
            check_lost_escapes(text, wanted.get("schema"), path),
            INVALID.at(path, expected, str(error)),
        )
