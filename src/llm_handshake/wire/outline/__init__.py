"""What can be taken out of a request, and what must then go with it.

A dialect walks a request body and declares its pieces on an Outline. The shrinker works on those
pieces alone, so it knows no member name of any API. What is not declared always stays.

A piece is either a member that can be left out, or a value that has a plainer stand-in. One path
can have both: a description can go, and its text can become filler. A piece needs the pieces
that contain it. Links say what else it needs for the request to stay valid.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any, NamedTuple

from ...report.model import Json

Path = tuple[str | int, ...]

# JSON mode is refused unless a message has that word. A one-word answer costs the least.
FILLER = "Say only: JSON"
TINY_LIMIT = 16  # output tokens; the least that every API allows
SMALL_NUMBER = 100  # no server has a limit below this for a number in a schema
# Such as "auto" or "24h". Other strings may be private.
_KEYWORD = re.compile(r"[a-z][a-z0-9_.]{0,31}|\d{1,3}[smhd]")


class Sort(Enum):
    MEMBER = "member"  # of an object or a list
    FORM = "form"  # one of several legal ways to write a value
    TEXT = "text"  # the user's own content
    NAME = "name"  # a name or an id that the user chose
    NUMBER = "number"


class Rewrite(NamedTuple):
    """Another way to say the same, which is a better workaround than leaving a piece out."""

    advice: str
    values: tuple[Any, ...] = ()  # what takes its place, if any; more than one only in a list
    supplies: Json | None = None  # members that the body lacks, and that the piece may need


class Piece(NamedTuple):
    sort: Sort
    path: Path
    kind: str  # in words. A server is likely to treat all pieces of one kind alike.
    plain: Any = None  # the stand-in for a value; for a member, the members that replace it
    also: tuple[Path, ...] = ()  # the other places that hold the same name
    is_key: bool = False  # the name is the last part of the path

    @property
    def is_token_limit(self) -> bool:
        """No other number of the body itself is a piece."""
        return self.sort is Sort.NUMBER and len(self.path) == 1

    @property
    def is_prose(self) -> bool:
        """Whether it is free text, which stays valid when it is cut."""
        return self.sort is Sort.TEXT and bool(self.plain == FILLER)


class Link(NamedTuple):
    """While all of `when` are there, one of `options` must be. Otherwise the first `when` goes."""

    when: tuple[Path, ...]
    options: tuple[Path, ...]  # the plainest first
    of_value: bool = False  # `when` means the values at those paths, not the members
    to_value: bool = False  # the same for `options`


class Outline:
    def __init__(self, body: Json) -> None:
        self.body = body
        self.members: dict[Path, Piece] = {}
        self.values: dict[Path, Piece] = {}
        self.links: list[Link] = []
        self.rewrites: dict[Path, Rewrite] = {}
        self.prompt: Path | None = None  # a text that is in every form of the request
        self.purpose: set[Path] = set()  # members that the application cannot do without
        self.basic: set[str] = set()  # kinds that the simplest applications send too
        self._public: set[Path] = set()
        self._names: dict[tuple[object, str], Path] = {}

    def at(self, path: Path) -> Any:
        """The value there, or None."""
        value: Any = self.body
        for part in path:
            if isinstance(value, dict):
                value = value.get(part)
            elif isinstance(value, list) and isinstance(part, int) and part < len(value):
                value = value[part]
            else:
                return None
        return value

    def children(self, path: Path) -> list[Path]:
        value = self.at(path)
        if isinstance(value, dict):
            return [(*path, name) for name in value]
        if isinstance(value, list):
            return [(*path, index) for index in range(len(value))]
        return []

    def optional(self, path: Path, kind: str, instead: Json | None = None) -> None:
        self.members[path] = Piece(Sort.MEMBER, path, kind, instead)

    def optional_members(self, path: Path, of: str = "", but: Sequence[str] = ()) -> None:
        """Each member of an object may go, except those named."""
        if not isinstance(self.at(path), dict):
            return
        for child in self.children(path):
            if child[-1] not in but:
                self.optional(child, member_kind(str(child[-1]), self.at(child), of))

    def form(self, path: Path, kind: str, plain: Any) -> None:
        self.values[path] = Piece(Sort.FORM, path, kind, plain)

    def text(self, path: Path, kind: str, plain: Any = FILLER) -> None:
        if self.at(path) not in (None, plain):
            self.values[path] = Piece(Sort.TEXT, path, kind, plain)
        self.public(path)

    def number(self, path: Path, kind: str, plain: int = SMALL_NUMBER) -> None:
        value = self.at(path)
        if isinstance(value, (int, float)) and plain < abs(value) < float("inf"):
            signed = plain if value > 0 else -plain
            self.values[path] = Piece(Sort.NUMBER, path, kind, signed)

    def name(self, path: Path, kind: str, scope: object = None, is_key: bool = False) -> None:
        """Equal names of one kind and scope are replaced together."""
        name = path[-1] if is_key else self.at(path)
        if not isinstance(name, str):
            return
        first_path = self._names.setdefault(((kind, scope), name), path)
        if first_path == path:
            plain = f"name{len(self._names):05}"  # nine letters and digits suit every known server
            self.values[path] = Piece(Sort.NAME, path, kind, plain, is_key=is_key)
        else:
            first = self.values[first_path]
            self.values[first_path] = first._replace(also=(*first.also, path))
        if not is_key:
            self.public(path)

    def public(self, path: Path) -> None:
        """Keeps what is there from being taken for the user's text."""
        self._public.add(path)

    def needs(self, path: Path, *options: Path) -> None:
        """While the member at `path` is there, one of the options must be there too."""
        if options:
            self.links.append(Link((path,), options))

    def needs_in_value(self, path: Path, *options: Path) -> None:
        """As `needs`, but only until the value is replaced by its stand-in."""
        self.links.append(Link((path,), options, of_value=True))

    def together(self, one: Path, other: Path) -> None:
        self.needs(one, other)
        self.needs(other, one)

    def member_needs(self, names: Iterable[str], needed: str) -> None:
        """For members of the body itself that are valid only beside another."""
        for name in names:
            if name in self.body and needed in self.body:
                self.needs((name,), (needed,))

    def hide_other_text(self, path: Path = ()) -> None:
        """Any string that the dialect does not know may be the user's. Call this last."""
        if path in self._public:
            return
        value = self.at(path)
        if isinstance(value, str) and value and not _KEYWORD.fullmatch(value):
            member = next(part for part in reversed(path) if isinstance(part, str))
            self.text(path, f"the text of `{member}`")
        for child in self.children(path):
            self.hide_other_text(child)


def member_kind(name: str, value: Any, of: str = "") -> str:
    kind = f"`{name}`"
    if value is None:
        kind = f"a null {kind}"
    elif value in ("", [], {}):
        kind = f"an empty {kind}"
    return f"{kind} in {of}" if of else kind


def keyword(value: Any) -> str:
    """A role or a type, to put in the words for a kind."""
    if isinstance(value, str) and _KEYWORD.fullmatch(value):
        return value
    return "unknown"
