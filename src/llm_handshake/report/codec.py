"""Dataclasses and named tuples to and from JSON values, driven by their type hints."""

from __future__ import annotations

import dataclasses
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

SCALARS: dict[Any, str] = {str: "string", bool: "boolean", int: "integer", float: "number"}
_OMITTED_WHEN_UNSET = {"origin"}  # elsewhere null is written, and means unknown
_LARGEST = 2**63  # also shuts out NaN and the infinities


class Mismatch(Exception):
    """A value that does not fit its type. The place is filled in on the way out."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.place = ""


class Field(NamedTuple):
    hint: Any
    required: bool


@cache
def fields_of(kind: type) -> dict[str, Field]:
    """The fields of a dataclass or named tuple; empty for any other type."""
    if dataclasses.is_dataclass(kind):
        missing = dataclasses.MISSING
        required = {
            f.name: f.default is missing and f.default_factory is missing
            for f in dataclasses.fields(kind)
        }
    else:
        required = dict.fromkeys(getattr(kind, "_fields", ()), True)
    hints = get_type_hints(kind) if required else {}
    return {name: Field(hints[name], needed) for name, needed in required.items()}


@cache
def shape_of(hint: Any) -> tuple[str, tuple[Any, ...]]:
    """What kind of JSON value a type stands for, and the types or values inside it."""
    origin, inner = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return "optional", tuple(one for one in inner if one is not NoneType)
    if origin is tuple:
        return ("list", inner[:1]) if inner[-1] is ... else ("tuple", inner)
    if origin is dict:
        return "map", inner[1:]
    if origin is Literal:
        return "choice", inner
    return ("scalar" if hint in SCALARS else "record"), ()


def encode(value: Any) -> Any:
    if value is None or type(value) in SCALARS:
        return value
    if fields := fields_of(value.__class__):
        pairs = ((name, getattr(value, name)) for name in fields)
        return {
            name: encode(item)
            for name, item in pairs
            if item is not None or name not in _OMITTED_WHEN_UNSET
        }
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    return [encode(item) for item in value]


def decode(hint: Any, value: Any) -> Any:
    """Builds a value of the given type, or raises Mismatch. Unknown fields are ignored."""
    shape, inner = shape_of(hint)
    if shape == "scalar":
        return _scalar(hint, value)
    if shape == "optional":
        return None if value is None else decode(inner[0], value)
    if shape == "choice":
        _need(value in inner, f"one of {', '.join(inner)}")
        return value
    if shape in ("list", "tuple"):
        _need(isinstance(value, list), "an array")
        hints = inner * len(value) if shape == "list" else inner
        _need(len(hints) == len(value), f"an array of {len(hints)}")
        return tuple(_within(at, hints[at], item) for at, item in enumerate(value))
    _need(isinstance(value, dict), "an object")
    if shape == "map":
        return {key: _within(key, inner[0], item) for key, item in value.items()}
    return _record(hint, value)


def _record(kind: type, value: dict[str, Any]) -> Any:
    fields = fields_of(kind)
    for name, field in fields.items():
        if field.required and name not in value:
            raise Mismatch(f"lacks {name!r}")
    return kind(
        **{
            name: _within(name, field.hint, value[name])
            for name, field in fields.items()
            if name in value
        }
    )


def _scalar(kind: type, value: Any) -> Any:
    if kind is int and type(value) is float and value.is_integer():
        value = int(value)  # JSON does not tell 2.0 from 2
    fits = type(value) is kind or (kind is float and type(value) is int)
    _need(fits, "an integer" if kind is int else f"a {SCALARS[kind]}")
    _need(kind is str or -_LARGEST < value < _LARGEST, "a finite number below 2**63")
    return value


def _within(step: int | str, hint: Any, value: Any) -> Any:
    try:
        return decode(hint, value)
    except Mismatch as mismatch:
        mismatch.place = (
            f"[{step}]" if isinstance(step, int) else f".{step[:60]}"
        ) + mismatch.place
        raise


def _need(holds: bool, what: str) -> None:
    if not holds:
        raise Mismatch(f"must be {what}")
