"""Whether an agent's real request still has the shape of its profile."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from llm_handshake.mock.messages import Request

_SIZE_TOLERANCE = 0.15
_KINDS = ("type", "role")  # members whose values are a part of the shape
# The transport sets these, or they describe the machine.
_OTHER_HEADERS = ("host", "connection", "content-length")
_OTHER_HEADER_STARTS = ("x-stainless-arch", "x-stainless-os", "x-stainless-runtime")


def differences(real: Request, ours: Request) -> list[str]:
    theirs, own = _features(real), _features(ours)
    found = [f"only the agent sends {feature}" for feature in sorted(theirs - own)]
    found += [f"only the profile sends {feature}" for feature in sorted(own - theirs)]
    if abs(len(ours.raw) / len(real.raw) - 1) > _SIZE_TOLERANCE:
        found.append(f"the agent sends {len(real.raw)} bytes, and the profile {len(ours.raw)}")
    return found


def _features(request: Request) -> set[str]:
    headers = [
        f"the header {name}"
        for name in request.headers
        if name not in _OTHER_HEADERS and not name.startswith(_OTHER_HEADER_STARTS)
    ]
    body = request.sent
    return {
        f"the path {request.path}",
        f"{len(body['tools'])} tools",
        f"a token limit of {body.get('max_tokens')}",
        f"the betas {request.headers.get('anthropic-beta')}",
        *headers,
        *_members(body, "body"),
    }


def _members(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _members(item, f"{path}[]")
    if not isinstance(value, dict):
        return
    for name, inner in value.items():
        if name in ("parameters", "input_schema"):
            yield from _keywords(inner)
        elif name in _KINDS:
            yield f"{path}.{name} = {inner}"
        else:
            yield f"{path}.{name}"
            yield from _members(inner, f"{path}.{name}")


def _keywords(schema: dict[str, Any]) -> Iterator[str]:
    """With the arguments' names, because a server may take one for a keyword or a parameter."""
    yield from (f"the schema keyword {keyword}" for keyword in schema)
    for name, inner in schema.get("properties", {}).items():
        yield f"the argument {name}"
        yield from _keywords(inner)
    if "items" in schema:
        yield from _keywords(schema["items"])
