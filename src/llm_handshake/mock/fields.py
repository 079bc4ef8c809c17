"""Reads a request's fields, and refuses bad ones as OpenAI does. A null counts as absent."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from .messages import EarlyReply, Json, refusal

_KIND_NAMES = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "a boolean",
    list: "an array",
}


def _kind_name(kind: type) -> str:
    return _KIND_NAMES.get(kind, "an object")


def invalid(name: str, expected: str, code: str = "invalid_value") -> EarlyReply:
    return refusal(f"Invalid '{name}': expected {expected}.", param=name, code=code)


def optional(body: Json, name: str, *kinds: type, default: Any = None) -> Any:
    value = body.get(name)
    if value is None:
        return default
    if type(value) not in kinds:
        raise invalid(name, " or ".join(map(_kind_name, kinds)), "invalid_type")
    return value


def required(body: Json, name: str, *kinds: type) -> Any:
    if body.get(name) is None:
        message = f"Missing required parameter: '{name}'."
        raise refusal(message, param=name, code="missing_required_parameter")
    return optional(body, name, *kinds)


def number(
    body: Json, name: str, low: float, high: float, default: Any = None, whole: bool = False
) -> Any:
    kinds = (int,) if whole else (float, int)
    value = optional(body, name, *kinds)
    if value is None:
        return default
    if not low <= value <= high:
        raise invalid(name, f"a value from {low} to {high}")
    return value


def integer(body: Json, name: str, low: int, high: int = 2**31, default: Any = None) -> Any:
    return number(body, name, low, high, default, whole=True)


def one_of(body: Json, name: str, allowed: Collection[str], default: str | None = None) -> str:
    if default is None:
        required(body, name, str)
    value: str = optional(body, name, str, default=default)
    if value not in allowed:
        raise invalid(name, "one of " + ", ".join(map(repr, allowed)))
    return value


def items(body: Json, name: str, kind: type = dict) -> list[Any]:
    """An array of objects or of strings; empty when absent."""
    values: list[Any] = optional(body, name, list, default=[])
    if any(type(value) is not kind for value in values):
        raise invalid(name, f"each item to be {_kind_name(kind)}", "invalid_type")
    return values


def check_sampling(body: Json) -> None:
    number(body, "temperature", 0, 2)
    number(body, "top_p", 0, 1)
    number(body, "frequency_penalty", -2, 2)
    number(body, "presence_penalty", -2, 2)
    optional(body, "seed", int)


def stop_strings(body: Json) -> list[str]:
    stop = optional(body, "stop", str, list)
    stops = [stop] if isinstance(stop, str) else items(body, "stop", str)
    if len(stops) > 4:
        raise invalid("stop", "at most 4 strings")
    return [stop for stop in stops if stop]


def stream_usage(body: Json) -> bool:
    """Whether a stream should end with a usage chunk."""
    options = optional(body, "stream_options", dict)
    if not optional(body, "stream", bool) and options is not None:
        message = "'stream_options' is only allowed when 'stream' is true."
        raise refusal(message, param="stream_options")
    return bool(optional(options or {}, "include_usage", bool))


def texts(body: Json, name: str) -> list[str]:
    """One text or an array of texts. A text is a string, or an array of token ids."""
    value = required(body, name, str, list)
    batch = [value] if _is_text(value) else value
    if not 1 <= len(batch) <= 2048 or not all(map(_is_text, batch)):
        raise invalid(name, "a string, an array of token ids, or an array of 1 to 2048 of those")
    return [_as_string(text) for text in batch]


def _is_text(value: object) -> bool:
    if isinstance(value, list) and value:
        return all(type(item) is int and item >= 0 for item in value)
    return isinstance(value, str)


def _as_string(text: str | list[int]) -> str:
    """Each token id becomes one word."""
    if isinstance(text, str):
        return text
    return " ".join(map(str, text))
