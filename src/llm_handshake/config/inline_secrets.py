"""Secrets that the user wrote into --header, --query or --extra-body.

Such a value is sent as it was given, and is never shown. Each gets the name of a variable, such as
QUERY_CODE, which stands in its place in plans and in printed commands.

A value is a secret when its name says so (`password`), when its shape says so (`Bearer ...`), or
when both suggest it (`code`, with a long value). Hiding a harmless value costs the user one
variable, and showing a key costs much more, so a doubtful value is hidden.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..common.redact import has_known_key, is_ordinary_word

# These three match the end of a name in snake_case.
_SECRET_NAME = (
    r"(api|access|secret|private|subscription)_?keys?|(access|auth|api|bearer|refresh)_?tokens?"
    r"|secrets?|passw(or)?ds?|passphrase|authorization|cookies?"
)
_DOUBTFUL_NAME = r"keys?|token|auth|credentials?|sig|signature|pass|pwd|jwt|^code"
_HARMLESS_NAME = (
    r"(cache|idempotency|routing)_key|(bos|eos|pad|stop)_token"
    r"|id|models?|deployment|version|revision|user|identifier|traceparent"
)

_CREDENTIAL_SHAPES = (
    r"(?i:bearer|basic|token) +(?=[a-z]*[^a-z])[\w.~+/=-]{8,}$",
    r"^(?i:bearer) +\S+$",
    r"://[^/\s:@]*:[^/\s@]+@",  # a URL with a password
    r"-----BEGIN [A-Z ]*PRIVATE KEY",
    rf'(?i:{_SECRET_NAME})("\s*:\s*"|=)[^\s"]',  # JSON or a query inside the value
    r"[?&](key|token|sig|code)=[^&\s]{8}",
)
_LONGEST_RANDOM_KEY = 512  # a longer value is data, such as an image


class InlineSecrets:
    """The secrets among the values of the three options. A model's id is never one."""

    def __init__(
        self,
        headers: Mapping[str, str],
        query: Mapping[str, str],
        body: Mapping[str, Any],
        models: Collection[str],
    ) -> None:
        self.variables: dict[str, str] = {}  # each key is a secret, and its value is the variable
        for prefix, members in (("HEADER", headers), ("QUERY", query), ("BODY", body)):
            for name, value in _secret_members(members):
                if value not in self.variables and value not in models:
                    self.variables[value] = self._unused_variable(prefix, name)

    def shown_json(self, data: bytes) -> bytes:
        """JSON with `$VARIABLE` in the place of each secret."""
        parts = self.split_json(data)
        parts[1::2] = [b"$" + variable for variable in parts[1::2]]
        return b"".join(parts)

    def shown_members(self, members: Mapping[str, Any]) -> Any:
        """A copy of an option's members, with `$VARIABLE` in the place of each secret."""
        return json.loads(self.shown_json(json.dumps(dict(members)).encode()))

    def split_json(self, data: bytes) -> list[bytes]:
        """Cuts JSON at its secrets. Even items are the JSON between them, and odd are variables."""
        if not self.variables:
            return [data]
        by_spelling = {}
        for secret, variable in self.variables.items():
            for ensure_ascii in (True, False):
                spelling = json.dumps(secret, ensure_ascii=ensure_ascii)[1:-1]
                by_spelling[spelling.encode()] = variable.encode()
        any_secret = b"|".join(map(re.escape, by_spelling))
        parts = re.split(b'(?<=")(' + any_secret + b')(?=")', data)
        parts[1::2] = [by_spelling[spelling] for spelling in parts[1::2]]
        return parts

    def _unused_variable(self, prefix: str, name: str) -> str:
        first_choice = f"{prefix}_{_snake_case(name).upper()}"
        variable = first_choice
        number = 1
        while variable in self.variables.values():
            number += 1
            variable = f"{first_choice}_{number}"
        return variable


def is_harmless_name(name: str) -> bool:
    """Whether the name is of an id or a label, though its value may look random."""
    return _ends_with(name, _HARMLESS_NAME)


def _secret_members(members: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The name and value of each secret string, at any depth. An item has its array's name."""
    pending = [(str(name), value, False) for name, value in members.items()]
    for name, value, in_credentials in pending:  # the list grows, so depth needs no recursion
        if isinstance(value, str):
            if _is_secret(name, value, in_credentials):
                yield name, value
        elif isinstance(value, Mapping):
            inside = _ends_with(name, _SECRET_NAME) or _ends_with(name, _DOUBTFUL_NAME)
            pending += [(str(inner), member, inside) for inner, member in value.items()]
        elif isinstance(value, list | tuple):
            pending += [(name, item, in_credentials) for item in value]


def _is_secret(name: str, value: str, in_credentials: bool) -> bool:
    if not value:
        return False
    if _ends_with(name, _SECRET_NAME) or has_known_key(value):
        return True
    if any(re.search(shape, value) for shape in _CREDENTIAL_SHAPES):
        return True
    if is_harmless_name(name) or " " in value:
        return False
    if in_credentials or _ends_with(name, _DOUBTFUL_NAME):
        return not is_ordinary_word(value)
    return _looks_random(value)


def _looks_random(value: str) -> bool:
    """Whether it has a long run of well-mixed letters and digits. A model id does not."""
    if len(value) > _LONGEST_RANDOM_KEY:
        return False
    for run in re.findall(r"[A-Za-z0-9]{20,}", value):
        changes = re.findall(r"[A-Za-z][0-9]|[a-z][A-Z](?![a-z]{2})", run)
        if len(changes) >= 3:
            return True
    return False


def _ends_with(name: str, endings: str) -> bool:
    return re.search(rf"(^|_)({endings})$", _snake_case(name)) is not None


def _snake_case(name: str) -> str:
    """X-Relay-Auth and xRelayAuth both give x_relay_auth."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name)
    return re.sub(r"[^a-z0-9]+", "_", words.lower()).strip("_")
