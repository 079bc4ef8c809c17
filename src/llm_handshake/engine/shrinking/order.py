"""Puts a request's pieces in a row, and says how likely each is to be the cause."""

from __future__ import annotations

import json
import re
from collections.abc import Set
from typing import NamedTuple

from ...wire.outline import Path, Piece, Sort
from .candidates import Candidates

# The groups in their order, each with its share of the suspicion. Accepted requests are billed,
# so the texts and the token limit are the last to get their real values.
_SHARES = {
    "named by the error, or a cause before": 250,
    "accepted before": 2,
    "first of its kind": 76,
    "repeat": 7,
    "longest text of its kind": 6,
    "other text": 2,
    "token limit": 5,
}
_BULK = ("repeat", "longest text of its kind", "other text")
_WEIGHT_OF_BASIC = 0.15
_WEIGHT_OF_REPEAT = 0.02  # such as one that is there only to hold a new piece
_LONG_NAME = 32


class Rung(NamedTuple):
    """One step from a valid request to the next larger."""

    piece: int
    added: frozenset[int]  # with the pieces that cannot be there without it
    weight: float  # its share of the suspicion: how likely it is to be the cause
    is_bulk: bool  # it adds to the size, and little else


class Clues(NamedTuple):
    """What earlier answers suggest. It changes only the order in which pieces are tried."""

    blamed: set[str]  # the kinds of piece that were causes, in any search of the run
    cleared: set[str]  # the likenesses of pieces that were accepted, in this search


def likeness(candidates: Candidates, number: int) -> str:
    """Equal for pieces that a server is very unlikely to treat differently."""
    piece = candidates.pieces[number]
    value = candidates.value(number)
    detail: object = None
    if piece.sort is Sort.NAME:
        unusual_characters = re.sub(r"\w", "", value, flags=re.ASCII)
        detail = (unusual_characters, len(value) > _LONG_NAME)
    elif piece.sort is Sort.MEMBER and piece.path not in candidates.outline.values:
        detail = value if isinstance(value, str) else None
    return f"{piece.sort.value} {piece.kind} {detail}"


def ladder(candidates: Candidates, words: Set[str], clues: Clues) -> list[Rung]:
    """`words` are those of the error."""
    groups: dict[str, list[int]] = {name: [] for name in _SHARES}
    seen = set()
    for number in _largest_values_first(candidates):
        like = likeness(candidates, number)
        piece = candidates.pieces[number]
        is_suspect = piece.kind in clues.blamed or _is_named(piece, words)
        group = _group(piece, like in seen, like in clues.cleared, is_suspect)
        groups[group].append(number)
        seen.add(like)
    row = _Row(candidates)
    for name, share in _SHARES.items():
        row.extend(groups[name], share, name in _BULK)
    return row.rungs


def _is_named(piece: Piece, words: Set[str]) -> bool:
    member = re.search(r"`([^`]+)`", piece.kind.lower())  # a kind has its member in backticks
    return member is not None and member[1] in words


def _group(piece: Piece, is_repeat: bool, is_cleared: bool, is_suspect: bool) -> str:
    if is_suspect and not is_repeat and not is_cleared:
        return "named by the error, or a cause before"
    if piece.is_token_limit:
        return "token limit"
    if piece.sort is Sort.TEXT:
        return "other text" if is_repeat else "longest text of its kind"
    if is_repeat:
        return "repeat"
    return "accepted before" if is_cleared else "first of its kind"


def _largest_values_first(candidates: Candidates) -> list[int]:
    """The members in their own order, and then the values."""

    def size(number: int) -> float:
        value = candidates.value(number)
        sort = candidates.pieces[number].sort
        if sort in (Sort.MEMBER, Sort.FORM):
            return float("inf")
        return abs(value) if sort is Sort.NUMBER else len(json.dumps(value))

    return sorted(sorted(candidates.everything), key=size, reverse=True)


class _Row:
    def __init__(self, candidates: Candidates) -> None:
        self.rungs: list[Rung] = []
        self._candidates = candidates
        self._seen: set[str] = set()
        self._kept = set(candidates.bare)

    def extend(self, numbers: list[int], share: float, is_bulk: bool) -> None:
        steps: list[tuple[int, set[int]]] = []
        for number in numbers:
            steps.extend(self._steps_to(number))
        weights = [self._weight(number) for number, _ in steps]
        total = sum(weights)
        for (number, added), weight in zip(steps, weights, strict=True):
            self.rungs.append(Rung(number, frozenset(added), share * weight / total, is_bulk))

    def _weight(self, number: int) -> float:
        like = likeness(self._candidates, number)
        is_new = like not in self._seen
        self._seen.add(like)
        if not is_new:
            return _WEIGHT_OF_REPEAT
        is_basic = self._candidates.pieces[number].kind in self._candidates.outline.basic
        return _WEIGHT_OF_BASIC if is_basic else 1.0

    def _steps_to(self, wanted: int) -> list[tuple[int, set[int]]]:
        """What the piece needs comes first, in steps of its own, so that each can be blamed."""
        steps = []
        waiting = [wanted]
        while waiting:
            number = waiting[-1]
            added = self._candidates.added_by([number], self._kept)
            separate = (other for other in sorted(added) if self._can_precede(other, waiting))
            first = next(separate, None)
            if first is not None:
                waiting.append(first)
                continue
            waiting.pop()
            if added:
                self._kept |= added
                steps.append((self._outermost(number, added), added))
        return steps

    def _can_precede(self, number: int, waiting: list[int]) -> bool:
        return self._candidates.added_by([number], self._kept).isdisjoint(waiting)

    def _outermost(self, number: int, added: set[int]) -> int:
        """Of pieces that only come together, the one that holds the others takes the blame."""
        pieces = self._candidates.pieces
        path = pieces[number].path
        holders = [one for one in added if _starts_with(path, pieces[one].path)]
        return min(holders, key=lambda one: len(pieces[one].path))


def _starts_with(path: Path, start: Path) -> bool:
    return path[: len(start)] == start
