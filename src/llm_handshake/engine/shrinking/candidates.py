"""From a set of pieces to a valid request that has only those. A piece is known by its number.

Not every set is valid: a tool's result needs its call, and a member needs the object around it.
Each such condition is a `_Need`. `only` adds pieces until every need is met, and `without` takes
pieces out until every need is met. `build` then writes the body.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

from ...report.model import Json
from ...wire.outline import Link, Outline, Path, Piece, Sort

# By path, what takes the place of a value: none, one, or in a list several.
Edits = Mapping[Path, tuple[Any, ...]]


class _Need(NamedTuple):
    """While all the pieces of `when` are there, at least one of `options` must be."""

    when: tuple[int, ...]
    options: tuple[int, ...]


class Candidates:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.pieces: list[Piece] = [*outline.members.values(), *outline.values.values()]
        self.everything = frozenset(range(len(self.pieces)))
        # By (path, is a value): one path can have both a member and a value as pieces.
        self._numbers = {
            (piece.path, piece.sort is not Sort.MEMBER): number
            for number, piece in enumerate(self.pieces)
        }
        self._needs = [*self._containers(), *filter(None, map(self._resolve, outline.links))]
        self._needs_of: dict[int, list[_Need]] = defaultdict(list)
        for need in self._needs:
            for number in need.when:
                self._needs_of[number].append(need)
        self.bare = frozenset(self._least())  # the smallest valid set

    def value(self, number: int) -> Any:
        piece = self.pieces[number]
        return piece.path[-1] if piece.is_key else self.outline.at(piece.path)

    def of_kind(self, like: Piece) -> list[int]:
        return [
            other
            for other, piece in enumerate(self.pieces)
            if (piece.sort, piece.kind) == (like.sort, like.kind)
        ]

    def added_by(self, wanted: Iterable[int], kept: Set[int]) -> set[int]:
        """The wanted pieces and all that they need, without those that are kept already."""
        added: set[int] = set()
        coming = list(wanted)
        choices: list[_Need] = []  # these wait, since another need may yet bring an option
        while coming or choices:
            if not coming:
                options = choices.pop(0).options
                if not any(one in added or one in kept for one in options):
                    coming.append(options[0])
                continue
            number = coming.pop()
            if number in added or number in kept:
                continue
            added.add(number)
            for need in self._needs_of[number]:
                if not all(one in added or one in kept for one in need.when):
                    continue
                if len(need.options) == 1:
                    coming.append(need.options[0])
                else:
                    choices.append(need)
        return added

    def only(self, wanted: Iterable[int]) -> frozenset[int]:
        """The smallest valid set that has these."""
        chosen = self.added_by(wanted, frozenset())
        return frozenset(chosen | self._least(chosen))

    def without(self, unwanted: Iterable[int], kept: Set[int] | None = None) -> frozenset[int]:
        """The largest valid set that lacks these."""
        left = set(self.everything if kept is None else kept).difference(unwanted)
        while True:
            broken = {need.when[0] for need in self._needs if _is_broken(need, left)}
            if not broken:
                return frozenset(left | self._least(left))
            left -= broken

    def build(
        self, kept: Set[int], values: Mapping[int, Any] | None = None, edits: Edits | None = None
    ) -> Json:
        """`values` gives some pieces another value than their own."""
        builder = _Builder()
        for number in self.everything - kept:
            builder.leave_out(self.pieces[number])
        for number, value in (values or {}).items():
            builder.leave_out(self.pieces[number]._replace(plain=value))
        builder.edits.update(edits or {})
        body: Json = builder.copy(self.outline.body, ())
        return body

    def _least(self, kept: Set[int] = frozenset()) -> set[int]:
        """What is needed by the parts of the request that always stay."""
        added: set[int] = set()
        for need in self._needs:
            if not need.when and not any(one in kept or one in added for one in need.options):
                added |= self.added_by(need.options[:1], kept | added)
        return added

    def _holder(self, path: Path, of_value: bool) -> int | None:
        """The innermost piece without which the member or value at this path is not there."""
        if of_value and (path, True) in self._numbers:
            return self._numbers[path, True]
        while path:
            if (path, False) in self._numbers:
                return self._numbers[path, False]
            path = path[:-1]
            value = self._numbers.get((path, True))
            if value is not None and not self.pieces[value].is_key:
                return value
        return None

    def _containers(self) -> Iterable[_Need]:
        """Each piece needs the piece that it is inside."""
        for number, piece in enumerate(self.pieces):
            path = piece.path
            if piece.sort is Sort.MEMBER:
                # A member would be its own holder, so ask about a made-up sibling of it.
                path = (*path[:-1], "\0")
            holder = self._holder(path, of_value=False)
            if holder is not None:
                yield _Need((number,), (holder,))

    def _resolve(self, link: Link) -> _Need | None:
        when = [self._holder(path, link.of_value) for path in link.when]
        options = [self._holder(path, link.to_value) for path in link.options]
        if None in options:
            return None  # that option is always there
        return _Need(_numbers(when), _numbers(options))


def _numbers(holders: list[int | None]) -> tuple[int, ...]:
    return tuple(number for number in holders if number is not None)


def _is_broken(need: _Need, kept: set[int]) -> bool:
    return bool(need.when) and kept.issuperset(need.when) and kept.isdisjoint(need.options)


class _Builder:
    """Copies a body, with some members left out and some values or names replaced."""

    def __init__(self) -> None:
        self.edits: dict[Path, tuple[Any, ...]] = {}
        self._gone: dict[Path, Json] = {}  # with the members that replace it
        self._keys: dict[Path, str] = {}

    def leave_out(self, piece: Piece) -> None:
        if piece.sort is Sort.MEMBER:
            self._gone[piece.path] = piece.plain or {}
        elif piece.is_key:
            self._keys[piece.path] = piece.plain
        else:
            self.edits[piece.path] = (piece.plain,)
        for path in piece.also:
            self.edits[path] = (piece.plain,)

    def copy(self, value: Any, path: Path) -> Any:
        if isinstance(value, list):
            items: list[Any] = []
            for index, child in enumerate(value):
                items += self._copies(child, (*path, index))
            return items
        if not isinstance(value, dict):
            return value
        copied: Json = {}
        for name, child in value.items():
            place = (*path, name)
            copied |= self._gone.get(place, {})
            for new in self._copies(child, place):
                copied[self._keys.get(place) or name] = new
        return copied

    def _copies(self, value: Any, path: Path) -> tuple[Any, ...]:
        if path in self._gone:
            return ()
        if path in self.edits:
            return self.edits[path]
        return (self.copy(value, path),)
