"""Tables of the members that a reply has, and the one walker that checks them.

`need(kind)` and `may(kind)` make a Shape. A kind is one of these:

    str, int, float, bool, dict, list    that JSON type
    COUNT, NAME, Limited(...)            a type with a test on its value
    {"stop", "length"}                   one of these words
    [kind]                               an array of that kind
    {"id": need(kind), ...}              an object with these members; others are ignored
    ByType({"message": table, ...})      an object whose table depends on its `type`
    MapOf(need(kind))                    an object whose members are all alike

The walker sees every event of a stream, so it has to be quick. A Shape works out what it can in
advance, and paths and findings are built only for a value that is wrong.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..findings.describe import ABSENT, Absent, keyword, kind_of
from ..findings.rule import Findings, Rule, Topic, bounded, openapi
from ..report.model import Json
from ..wire.jsontext import COUNT_LIMIT

TOPIC = Topic("Members of any reply")

FIELD_MISSING = TOPIC.rule(
    "field_missing",
    "warn",
    "server",
    "A member that OpenAI always sends is missing.",
    why="Clients with typed models refuse the whole reply when a required member is "
    "absent or null.",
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
    why="Clients that validate refuse the reply; "
    "the others pass the wrong type on to the application.",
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
    why="Clients read one or the other, so they differ on what the answer is, "
    "or on whether it is finished.",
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
    """An object whose members are all alike. A path has * for their names, which are the
    server's own text.
    """

    member: Shape


COUNT = Limited((int,), "an integer, 0 or more", range(COUNT_LIMIT).__contains__)
NAME = Limited((str,), "a non-empty string", bool)
_FINITE = Limited((int, float), "a finite number", lambda n: type(n) is int or math.isfinite(n))
_WORDS = {
    str: "a string",
    int: "an integer",
    bool: "a boolean",
    dict: "an object",
    list: "an array",
}

Problem = tuple[Rule, str, str, str]  # the rule, the path from here, expected, seen


class Shape:
    """One place in a reply, with the rules for a value that is missing, mistyped or invalid."""

    __slots__ = (
        "allows",
        "description",
        "invalid",
        "item",
        "members",
        "missing",
        "null",
        "plain_items",
        "types",
        "unchecked_types",
        "variants",
        "wrong",
    )

    def __init__(
        self,
        kind: Any,
        excused: Iterable[type],  # other types that get no finding, such as that of None
        missing: Rule,
        null: Rule,
        wrong: Rule,
        invalid: Rule,
    ) -> None:
        self.missing = missing
        self.null = null
        self.wrong = wrong
        self.invalid = invalid
        self.allows: Callable[[Any], bool] | None = None
        self.members: tuple[tuple[str, frozenset[type], Shape], ...] = ()
        self.item: Shape | None = None
        self.plain_items: frozenset[type] = frozenset()  # of an array: types that need no look
        self.variants: dict[str, Shape] = {}
        self._read(kind)
        # Types that need no closer look. Most members stop here, which keeps long streams quick.
        self.unchecked_types = frozenset(excused)
        if not (self.allows or self.members or self.item or self.variants):
            self.unchecked_types |= frozenset(self.types)

    def _read(self, kind: Any) -> None:
        base = kind
        if kind is float:
            base = _FINITE
        elif isinstance(kind, (set, frozenset)):
            words = " or ".join(f'"{word}"' for word in sorted(kind))
            base = Limited((str,), words, frozenset(kind).__contains__)
        elif isinstance(kind, ByType):
            base = dict
            self.variants = {name: need(table) for name, table in kind.tables.items()}
            self._read({"type": need(str)})
        elif isinstance(kind, MapOf):
            base = dict
            self.item = kind.member
        elif isinstance(kind, dict):
            base = dict
            self.members = tuple(
                (name, shape.unchecked_types, shape) for name, shape in kind.items()
            )
        elif isinstance(kind, list):
            base = list
            item = kind[0]
            self.item = item if isinstance(item, Shape) else need(item, missing=FIELD_TYPE)
            self.plain_items = self.item.unchecked_types
        if isinstance(base, Limited):
            self.types, self.description, self.allows = base
        else:
            self.types = (base,)
            self.description = _WORDS[base]

    def at(self, path: Iterable[str | int]) -> Shape | None:
        """The shape that these keys and positions lead to. None if no table has it."""
        shape: Shape | None = self
        for key in path:
            if shape is None:
                break
            members = {name: member for name, _, member in shape.members}
            shape = members.get(str(key), shape.item)
        return shape

    def check(self, value: Any, path: str = "", event: int | None = None) -> Findings:
        for rule, below, expected, seen in self.problems(value):
            yield rule.at((path + below).lstrip(".") or "body", expected, seen, event)

    def check_each(self, chunks: Iterable[tuple[int, Json]]) -> Findings:
        """Checks a stream's chunks. Each comes with the number of its event."""
        return bounded(self._check_chunks(chunks))

    def _check_chunks(self, chunks: Iterable[tuple[int, Json]]) -> Findings:
        for event, chunk in chunks:
            if self.problems(chunk):  # quicker than to start a generator for a valid chunk
                yield from self.check(chunk, event=event)

    def problems(self, value: Any) -> list[Problem]:
        if type(value) not in self.types:
            return self._problems_of_type(value)
        if self.allows:
            if self.allows(value):
                return []
            return [(self.invalid, "", self.description, keyword(value))]
        found: list[Problem] = []
        for name, unchecked_types, shape in self.members:
            member = value.get(name, ABSENT)
            # Most of the time is spent here, so a valid member is skipped without a call.
            if type(member) in unchecked_types:
                continue
            if type(member) in shape.types:
                if shape.allows and shape.allows(member):
                    continue
                if shape.plain_items and shape.plain_items.issuperset(map(type, member)):
                    continue
            inner = shape.problems(member)
            if inner:
                found += _below(f".{name}", inner)
        if self.item:
            return _problems_of_items(self.item, value)
        if self.variants and not found and value["type"] in self.variants:
            return self.variants[value["type"]].problems(value)
        return found

    def _problems_of_type(self, value: Any) -> list[Problem]:
        if type(value) in self.unchecked_types:
            return []
        rule = self.wrong
        if value is ABSENT:
            rule = self.missing
        elif value is None:
            rule = self.null
        return [(rule, "", self.description, kind_of(value))]


def _problems_of_items(shape: Shape, holder: list[Any] | Json) -> list[Problem]:
    """Checks the items of an array, or the members of a MapOf."""
    items = holder if isinstance(holder, list) else holder.values()
    found: list[Problem] = []
    for position, item in enumerate(items):
        inner = shape.problems(item)
        if not inner:
            continue
        step = f"[{position}]" if isinstance(holder, list) else ".*"
        found += _below(step, inner)
        if len(found) >= _MAX_FAULTY_ITEMS:
            break
    return found


def _below(step: str, problems: list[Problem]) -> list[Problem]:
    return [(rule, step + path, expected, seen) for rule, path, expected, seen in problems]


def need(
    kind: Any,
    always: Rule | None = None,
    *,
    missing: Rule | None = None,
    null: Rule | None = None,
    wrong: Rule | None = None,
    invalid: Rule | None = None,
    excused: Iterable[type] = (),
) -> Shape:
    """A member that must be there.

    `missing` is the rule for an absent member, `null` for a null, `wrong` for another JSON type and
    `invalid` for a value that fails its test. `always` stands in for any of them that is not given.
    """
    return Shape(
        kind,
        excused,
        missing or always or FIELD_MISSING,
        null or missing or always or FIELD_MISSING,
        wrong or always or FIELD_TYPE,
        invalid or always or FIELD_VALUE,
    )


def may(kind: Any, always: Rule | None = None, *, null: Rule | None = None, **rules: Any) -> Shape:
    """A member that may be absent or null. If `null` is given, a null breaks that rule."""
    excused = (Absent,) if null else (Absent, type(None))
    return need(kind, always, null=null, excused=excused, **rules)
