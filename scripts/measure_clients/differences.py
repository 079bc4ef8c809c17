"""How what an application got differs from what it should have got, in words for its author.

The words must be true of any server with the same form of fault, so they never quote the mock.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from llm_handshake.report.model import Json
from llm_handshake.wire.jsontext import as_text, loads_or_none

INPUT_COUNT = "the input token count is wrong"
_FINISHES = ("stop", "length", "tool_calls", "function_call", "content_filter", "other")
_STOP_REASONS = ("end_turn", "max_tokens", "stop_sequence", "tool_use", "refusal")
_STATUSES = ("completed", "incomplete", "failed", "in_progress")


def differences(got: Json, acceptable: dict[str, list[Any]], sent_ids: set[str]) -> Iterator[str]:
    """In order of importance. `acceptable` has the right values of each part of a turn."""
    for name, describe in _DESCRIPTIONS.items():
        descriptions = [describe(got.get(name), value) for value in acceptable.get(name, ())]
        if descriptions and all(descriptions):
            yield descriptions[0]
        if name == "calls":
            yield from _id_differences([call.get("id") for call in got.get("calls", ())], sent_ids)


def _id_differences(ids: list[Any], sent: set[str]) -> Iterator[str]:
    """An SDK may make up an id, so it need not be the server's."""
    if not all(map(as_text, ids)):
        yield "a tool call has no id to answer"
    elif len(set(ids)) < len(ids):
        yield "two tool calls have the same id"
    elif any(identity not in sent and identity.startswith(tuple(sent)) for identity in ids):
        yield "a tool call's id is several ids joined together"


def _calls(got: list[Json], expected: list[Json]) -> str:
    if expected and not got:
        return "no tool call arrives"
    if len(got) < len(expected):
        return "tool calls are merged or lost"
    if len(got) > len(expected):
        return "extra tool calls arrive"
    return next(filter(None, map(_call, got, expected)), "")


def _call(got: Json, expected: Json) -> str:
    name = as_text(got.get("name"))
    if name != expected["name"]:
        if not name:
            return "a tool call has no function name"
        if name.startswith(expected["name"] * 2):
            return "the function's name is repeated, so it matches no tool"
        return "a tool call names the wrong function"
    if got.get("arguments") == expected.get("arguments"):
        return ""
    if got.get("invalid"):
        return "a tool call's arguments cannot be parsed"
    return "a tool gets the wrong arguments"


def _text(got: Any, expected: str | None, name: str = "the answer") -> str:
    got, expected = got or "", expected or ""
    if got == expected:
        return ""
    if not got:
        return f"{name} is empty"
    if not isinstance(got, str):
        return f"{name} is not a string"
    if isinstance(loads_or_none(expected), dict):
        if loads_or_none(got) is None:
            return f"{name} cannot be parsed as JSON"
        return f"{name} is not the JSON that was asked for"
    if expected in got:
        return f"{name} has extra text in it"
    if got in expected:
        return f"part of {name} is missing"
    return f"{name} has the wrong text"


def _streamed_text(got: Any, expected: str | None) -> str:
    return _text(got, expected, "the streamed text")


def _role(got: Any, expected: str) -> str:
    if got == expected:
        return ""
    if not got:
        return "the message has no role"
    if as_text(got).startswith(expected * 2):
        return f'the message\'s role is "{expected * 2}..."'
    return f'the message\'s role is not "{expected}"'


def _finish(got: Any, expected: str) -> str:
    if got == expected:
        return ""
    name = "the status" if expected in _STATUSES else "the finish reason"
    known = _FINISHES + _STATUSES
    if expected in _STOP_REASONS:
        name, known = "the stop reason", _STOP_REASONS
    if not got:
        return f"{name} is missing"
    if got in known:
        return f'{name} is "{got}", not "{expected}"'
    return f'{name} is an unknown word, not "{expected}"'


def _vectors(got: list[Any], expected: list[list[float]]) -> str:
    if len(got) != len(expected):
        return "there is not one vector for each input"
    if not all(map(_is_vector, got)):
        return "an embedding is not a list of numbers"
    if list(map(len, got)) != list(map(len, expected)):
        return "the vectors have the wrong length"
    return "" if all(map(_same_direction, got, expected)) else "an input gets the wrong vector"


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(x, (int, float)) for x in value)


def _same_direction(one: list[float], other: list[float]) -> bool:
    product = sum(x * y for x, y in zip(one, other, strict=True))
    return product > 0.9999 * math.hypot(*one) * math.hypot(*other)


def _usage(got: list[Any] | None, expected: list[Any]) -> str:
    """None in `expected` stands for any count."""
    if not got:
        return "no token counts arrive" if any(count is not None for count in expected) else ""
    problems = (INPUT_COUNT, "the output token count is wrong", "the total token count is wrong")
    for problem, count, wanted in zip(problems, got, expected, strict=False):
        if wanted is not None and count != wanted:
            return problem
    return ""


def _choices(got: list[Any], expected: list[int]) -> str:
    if len(got) != len(expected):
        return "the number of choices is wrong"
    return "" if got == expected or len(got) == 1 else "the choices are misnumbered"


def _models(got: list[Any], expected: list[str]) -> str:
    return "" if set(map(str, got)) == set(expected) else "model ids are missing or wrong"


def _unless_equal(description: str) -> Callable[[Any, Any], str]:
    return lambda got, expected: "" if got == expected else description


# Members that no application acts on, such as `created`, are not reported by the drivers.
_DESCRIPTIONS = {
    "calls": _calls,
    "text": _text,
    "shown": _streamed_text,
    "role": _role,
    "finish": _finish,
    "stop_sequence": _unless_equal("the stop sequence that matched is missing or wrong"),
    "parsed": _unless_equal("the parsed object is missing or wrong"),
    "choices": _choices,
    "logprobs": _unless_equal("the log probabilities are missing or wrong"),
    "vectors": _vectors,
    "models": _models,
    "usage": _usage,
}
