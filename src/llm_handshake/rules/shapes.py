"""Tables of which members a reply has and of what type, and the one walker that checks them.

A kind is `str`, `int`, `float`, `bool`, `dict` or `list`; COUNT or NAME; a set of allowed words; `[kind]`;
a table `{"member": need(kind) or may(kind)}`; `ByType({"message": table, ...})`; or `MapOf(need(kind) or may(kind))`.
Other members are ignored.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..findings.describe import ABSENT, Absent, keyword, kind_of
from ..findings.rule import Findings, Rule, Topic, bounded, openapi
from ..report.model import Json
from ..wire.jsontext import COUNT_LIMIT

TOPIC = Topic("Any member")

FIELD_MISSING = TOPIC.rule(
    "field_missing",
    "warn",
    "server",
    "A member that OpenAI always sends is missing.",
    why="Clients with typed models refuse the whole reply when a required member is absent or null.",
    fix="Send the member at the path shown.",
    bad='{"id": "c1", "choices": [...]}',
    good='{"id": "c1", "model": "m", "choices": [...]}',
    source=openapi("the reply's schema"),
)
FIELD_TYPE = TOPIC.rule(
    "field_type",
    "fail",
    "server",
    "A member has the wrong JSON type.",
    why="Clients that validate refuse the reply; the others pass the wrong type on to the application.",
    fix="Send the type that is expected at the path shown.",
    bad='"created": "1767225600"',
    good='"created": 1767225600',
    source=openapi("the reply's schema"),
)
FIELD_VALUE = TOPIC.rule(
    "field_value",
    "warn",
    "server",
    "A member has a value that the protocol does not allow.",
    why="Clients that parse the member as an enum or an unsigned number refuse the whole reply.",
    fix="Send one of the expected values at the path shown.",
    bad='"object": "completion"',
    good='"object": "chat.completion"',
    source=openapi("the reply's schema"),
)
FIELD_CONTRADICTS = TOPIC.rule(
    "field_contradicts",
    "warn",
    "server",
    "A member contradicts the rest of the reply.",
    why="Clients read one or the other, so they differ on what the answer is, or on whether it is finished.",
    fix="Make the member at the path shown agree with the rest.",
    bad='"status": "completed" beside an error',
    good='"status": "completed", "error": null',
    source=openapi("the reply's schema"),
)

_MAX_FAULTY_ITEMS = 10  # of one array; the rest would say the same


class Limited(NamedTuple):
    """A type with a test on its value."""

    types: tuple[type, ...]
    description: str
    allows: Callable[[Any], bool]


class ByType(NamedTuple):
    """Objects whose table depends on their `type` member. Unknown types are left alone."""

    tables: dict[str, Json]


class MapOf(NamedTuple):
    """An object whose members are all alike. Their names are the server's, so a path has * for them."""

    member: Shape


COUNT = Limited((int,), "an integer, 0 or more", range(COUNT_LIMIT).__contains__)
NAME = Limited((str,), "a non-empty string", bool)
_PLAIN: dict[Any, Limited] = {
    float: Limited(
        (int, float), "a finite number", lambda number: type(number) is int or math.isfinite(number)
    ),
}
_WORDS = {
    str: "a string",
    int: "an integer",
    bool: "a boolean",
    dict: "an object",
    list: "an array",
}

Problem = tuple[Rule, str, str, str]  # the rule, the path from here, expected, seen


class Shape:
    """One place in a reply. The rules say what to report when it is missing, mistyped or invalid."""

    __slots__ = (
        "allows",
        "description",
        "invalid",
        "item",
        "members",
        "missing",
        "settled",
        "types",
        "variants",
        "wrong",
    )

    def __init__(
        self, kind: Any, excused: Iterable[type], missing: Rule, wrong: Rule, invalid: Rule
    ) -> None:
        self.missing, self.wrong, self.invalid = missing, wrong, invalid
        self.allows: Callable[[Any], bool] | None = None
        self.members: tuple[tuple[str, frozenset[type], Shape], ...] = ()
        self.item: Shape | None = None
        self.variants: dict[str, Shape] = {}
        self._read(kind)
        # Types that need no closer look. Most members stop here, which keeps long streams quick.
        plain = not (self.allows or self.members or self.item or self.variants)
        self.settled = frozenset((*excused, *(self.types if plain else ())))

    def _read(self, kind: Any) -> None:
        base = kind
        if isinstance(kind, (set, frozenset)):
            base = Limited(
                (str,),
                " or ".join(f'"{word}"' for word in sorted(kind)),
                frozenset(kind).__contains__,
            )
        elif isinstance(kind, ByType):
            base, self.variants = dict, {name: need(table) for name, table in kind.tables.items()}
            self._read({"type": need(str)})
        elif isinstance(kind, MapOf):
            base, self.item = dict, kind.member
        elif isinstance(kind, dict):
            base, self.members = (
                dict,
                tuple((name, shape.settled, shape) for name, shape in kind.items()),
            )
        elif isinstance(kind, list):
            base, self.item = (
                list,
                kind[0] if isinstance(kind[0], Shape) else need(kind[0], missing=FIELD_TYPE),
            )
        base = _PLAIN.get(base, base)
        if isinstance(base, Limited):
            self.types, self.description, self.allows = base
        else:
            self.types, self.description = (base,), _WORDS[base]

    def check(self, value: Any, path: str = "", event: int | None = None) -> Findings:
        for broken, below, expected, seen in self.problems(value):
            yield broken.at((path + below).lstrip(".") or "body", expected, seen, event)

    def check_each(self, chunks: Iterable[tuple[int, Json]]) -> Findings:
        faulty = (entry for entry in chunks if self.problems(entry[1]))
        return bounded(
            finding for event, chunk in faulty for finding in self.check(chunk, event=event)
        )

    def problems(self, value: Any) -> list[Problem]:
        if type(value) not in self.types:
            if type(value) in self.settled:
                return []
            broken = self.missing if value is ABSENT or value is None else self.wrong
            return [(broken, "", self.description, kind_of(value))]
        if self.allows:
            return (
                [] if self.allows(value) else [(self.invalid, "", self.description, keyword(value))]
            )
        found: list[Problem] = []
        for name, settled, shape in self.members:
            member = value.get(name, ABSENT)
            # The walk's hot spot, so a sound value is passed here without a call for it.
            if (
                type(member) in settled
                or shape.allows
                and type(member) in shape.types
                and shape.allows(member)
            ):
                continue
            if inner := shape.problems(member):
                found += _below(f".{name}", inner)
        if self.item:
            for position, item in enumerate(value if type(value) is list else value.values()):
                if inner := self.item.problems(item):
                    found += _below(f"[{position}]" if type(value) is list else ".*", inner)
                    if len(found) >= _MAX_FAULTY_ITEMS:
                        break
        elif self.variants and not found and (variant := self.variants.get(value["type"])):
            return variant.problems(value)
        return found


def _below(step: str, problems: list[Problem]) -> list[Problem]:
    return [(broken, step + path, expected, seen) for broken, path, expected, seen in problems]


def need(
    kind: Any,
    always: Rule | None = None,
    *,
    missing: Rule | None = None,
    wrong: Rule | None = None,
    invalid: Rule | None = None,
    excused: Iterable[type] = (),
) -> Shape:
    """A member that must be there. `always` is the rule for every way of getting it wrong."""
    return Shape(
        kind,
        excused,
        missing or always or FIELD_MISSING,
        wrong or always or FIELD_TYPE,
        invalid or always or FIELD_VALUE,
    )


def may(kind: Any, always: Rule | None = None, *, null: Rule | None = None, **rules: Any) -> Shape:
    """A member that may be absent, or null unless `null` names the rule against that."""
    return need(
        kind, always, missing=null, excused=(Absent,) if null else (Absent, type(None)), **rules
    )
