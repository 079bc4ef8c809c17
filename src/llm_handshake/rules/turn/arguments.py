"""A tool call's arguments: whether they are a JSON object, and fit the tool's schema."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ...findings.describe import kind_of
from ...findings.rule import Findings, Found, Rule, Topic, openapi
from ...report.model import Json
from ...wire.arguments import is_encoded_twice, is_object_with_slip
from ...wire.ask import Tool
from ...wire.jsontext import JsonError, as_object, loads, loads_or_none
from ...wire.schema import Misfit, misfit
from ...wire.turn import TurnCall
from .structured import TRUNCATED
from .text import check_constant

TOPIC = Topic("Tool arguments", needs_content=True, order=6)

_SOURCE = openapi("ChatCompletionMessageToolCall")

ARGUMENTS = TOPIC.rule(
    "tool_arguments",
    "fail",
    "server",
    "A finished tool call's arguments are not a JSON object.",
    why="The application cannot run the tool. "
    "The call was reported as complete, so the token limit is not the cause.",
    fix="Check the tool parser: the argument fragments, joined, must be exactly one JSON object.",
    bad='"arguments": "{\\"n\\": 7"',
    good='"arguments": "{\\"n\\": 7}"',
    source=_SOURCE,
)
ARGUMENTS_EMPTY = TOPIC.rule(
    "tool_arguments_empty",
    "fail",
    "server",
    "A tool call's arguments are empty, null or never sent.",
    why="The empty string is not JSON, so clients throw or drop the call.",
    fix='Send "{}" when a function takes no arguments.',
    bad='"arguments": ""',
    good='"arguments": "{}"',
    source=_SOURCE,
)
ARGUMENTS_TYPE = TOPIC.rule(
    "tool_arguments_not_string",
    "fail",
    "server",
    "A tool call's arguments are not a string.",
    why="Clients parse the member as JSON text and throw.",
    fix="Serialise the arguments, and send the resulting string.",
    bad='"arguments": {"n": 7}',
    good='"arguments": "{\\"n\\": 7}"',
    source=_SOURCE,
)
ARGUMENTS_MISMATCH = TOPIC.rule(
    "tool_arguments_mismatch",
    "warn",
    "model",
    "The model wrote arguments that do not fit the tool's schema.",
    why="Without strict, the model chooses the arguments, "
    "so this does not show a fault of the server.",
    fix="Validate the arguments, or make the tool strict. "
    "If a capable model always does this, look for a parser that changes types or text.",
    bad='{"n": "7"} for an integer',
    good='{"n": 7}',
    source=_SOURCE,
)
STRICT_IGNORED = TOPIC.rule(
    "tool_strict_ignored",
    "fail",
    "server",
    "A strict tool is accepted, and its schema is not enforced.",
    why="Applications skip validation for strict tools, and get arguments that they cannot use.",
    fix="Constrain decoding to the schema, or refuse strict with a 400.",
    workaround="As a stopgap, validate the arguments and retry.",
    bad='{"n": "seven"} for a strict integer',
    good='{"n": 7}',
    source=openapi("FunctionObject.strict"),
    any_client=True,
)

_AN_OBJECT = "a JSON object"
_MODEL_OR_PARSER = "The model, or the server's tool parser, changed an argument's type or text."


class _Slip(NamedTuple):
    seen: str
    fix: str


_QUOTED = _Slip(
    "a value of that type inside a string",
    "Check that the tool parser converts each value to the type in the tool's schema.",
)
_TRIMMED = _Slip(
    "that text without the white space around it",
    "Check that the tool parser keeps a string's spaces and newlines. Edit tools need them.",
)


def parsed(call: TurnCall, function: Tool | None, cut: bool) -> Json | Found:
    """The call's arguments, or the finding if they are not a JSON object."""
    path, event = call.paths.arguments, call.last_event
    try:
        value = loads(call.arguments)
    except JsonError as error:
        rule = TRUNCATED if cut else _rule_for_unparsed(call.arguments, error, function)
        return rule.at(path, _AN_OBJECT, str(error), event)
    if isinstance(value, dict):
        return value
    return _rule_for_other_value(value, function).at(path, _AN_OBJECT, kind_of(value), event)


def check_fit(value: object, function: Tool, call: TurnCall) -> Findings:
    wrong = misfit(value, function.schema)
    if wrong is None:
        return
    path = call.paths.arguments
    expected = f"{wrong.expected} at {wrong.path}"
    rule = STRICT_IGNORED if function.strict else ARGUMENTS_MISMATCH
    damage = next(check_constant(wrong, path, enforced=False), None)
    if damage:
        yield damage
        return
    slip = _parser_slip(wrong)
    finding = rule.at(path, expected, slip.seen if slip else kind_of(wrong.value), call.last_event)
    if slip and function.strict:
        finding = replace(finding, hint=f"{slip.fix} {rule.fix}")
    elif slip:
        finding = replace(finding, hint=slip.fix, message=_MODEL_OR_PARSER)
    yield finding


def _parser_slip(wrong: Misfit) -> _Slip | None:
    """The damage that a tool parser is known for. A model can write the same."""
    if not isinstance(wrong.value, str):
        return None
    if wrong.value and any(wrong.value == text.strip() for text in wrong.constants):
        return _TRIMMED
    inner = loads_or_none(wrong.value)
    if wrong.types and inner is not None and not misfit(inner, {"type": list(wrong.types)}):
        return _QUOTED
    return None


def _rule_for_unparsed(text: str, error: JsonError, function: Tool | None) -> Rule:
    if error.kind == "empty":
        return ARGUMENTS_EMPTY
    if not (function and function.strict) and is_object_with_slip(text):
        return ARGUMENTS_MISMATCH
    return ARGUMENTS


def _rule_for_other_value(value: object, function: Tool | None) -> Rule:
    """Unless the tool is strict, a parser passes on any JSON value that the model wrote."""
    if (function and function.strict) or is_encoded_twice(value):
        return ARGUMENTS
    needs_arguments = function and as_object(function.schema).get("required")
    if value is None and not needs_arguments:
        return ARGUMENTS  # no arguments were needed, and the server wrote null in place of {}
    return ARGUMENTS_MISMATCH
