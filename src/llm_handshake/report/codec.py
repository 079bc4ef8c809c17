"""Dataclasses and named tuples to and from JSON values, driven by their type hints.

`shape_of` sorts a type hint into one of seven shapes: scalar, choice, optional, list, tuple, map
or record. Decoding and the JSON Schema both follow that shape, so a new field of the model needs
no code here.
"""

from __future__ import annotations

import dataclasses
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

SCALARS: dict[Any, str] = {str: "string", bool: "boolean", int: "integer", float: "number"}
_OMITTED_WHEN_UNSET = {"origin", "about"}  # elsewhere null is written, and means unknown
_LARGEST = 2**63  # also excludes NaN and the infinities


class Mismatch(Exception):
    """A value that does not fit its type. Each enclosing value adds to the place."""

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
        required = {field.name: _lacks_default(field) for field in dataclasses.fields(kind)}
    else:
        required = dict.fromkeys(getattr(kind, "_fields", ()), True)
    if not required:
        return {}
    hints = get_type_hints(kind)
    return {name: Field(hints[name], required[name]) for name in required}


def _lacks_default(field: dataclasses.Field[Any]) -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


@cache
def shape_of(hint: Any) -> tuple[str, tuple[Any, ...]]:
    """What kind of JSON value a type stands for, and the types or values inside it."""
    origin, inner = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return "optional", tuple(one for one in inner if one is not NoneType)
    if origin is tuple and inner[-1] is ...:
        return "list", inner[:1]
    if origin is tuple:
        return "tuple", inner
    if origin is dict:
        return "map", inner[1:]
    if origin is Literal:
        return "choice", inner
    if hint in SCALARS:
        return "scalar", ()
    return "record", ()


def encode(value: Any) -> Any:
    if value is None or type(value) in SCALARS:
        return value
    fields = fields_of(value.__class__)
    if fields:
        return _encode_record(value, fields)
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    return [encode(item) for item in value]


def _encode_record(record: Any, fields: dict[str, Field]) -> dict[str, Any]:
    members = {}
    for name in fields:
        value = getattr(record, name)
        if value is not None or name not in _OMITTED_WHEN_UNSET:
            members[name] = encode(value)
    return members


def decode(hint: Any, value: Any) -> Any:
    """Builds a value of the given type, or raises Mismatch. Unknown fields are ignored."""
    shape, inner = shape_of(hint)
    if shape == "scalar":
        return _decode_scalar(hint, value)
    if shape == "optional":
        return None if value is None else decode(inner[0], value)
    if shape == "choice":
        _require(value in inner, f"one of {', '.join(inner)}")
        return value
    if shape in ("list", "tuple"):
        _require(isinstance(value, list), "an array")
        hints = inner * len(value) if shape == "list" else inner
        _require(len(hints) == len(value), f"an array of {len(hints)}")
        return tuple(_decode_part(at, hints[at], item) for at, item in enumerate(value))
    _require(isinstance(value, dict), "an object")
    if shape == "map":
        return {key: _decode_part(key, inner[0], item) for key, item in value.items()}
    return _decode_record(hint, value)


def _decode_record(kind: type, value: dict[str, Any]) -> Any:
    fields = fields_of(kind)
    for name, field in fields.items():
        if field.required and name not in value:
            raise Mismatch(f"lacks {name!r}")
    members = {
        name: _decode_part(name, field.hint, value[name])
        for name, field in fields.items()
        if name in value
    }
    return kind(**members)


def _decode_scalar(kind: type, value: Any) -> Any:
    if kind is int and type(value) is float and value.is_integer():
        value = int(value)  # JSON does not tell 2.0 from 2
    fits = type(value) is kind or (kind is float and type(value) is int)
    _require(fits, "an integer" if kind is int else f"a {SCALARS[kind]}")
    _require(kind is str or -_LARGEST < value < _LARGEST, "a finite number below 2**63")
    return value


def _decode_part(key: int | str, hint: Any, value: Any) -> Any:
    """Decodes an item or a member, and adds its key to the place of any mistake."""
    try:
        return decode(hint, value)
    except Mismatch as mismatch:
        step = f"[{key}]" if isinstance(key, int) else f".{key[:60]}"
        mismatch.place = step + mismatch.place
        raise


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise Mismatch(f"must be {what}")
