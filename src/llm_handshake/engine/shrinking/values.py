"""Says what is refused about a text, a name or a number whose stand-in is accepted."""

from __future__ import annotations

import json
from collections.abc import Set
from typing import Any

from ...report.model import YOUR_TEXT, Json
from ...wire.outline import FILLER, Piece, Sort
from . import changes
from .candidates import Candidates
from .cause import Cause, Change, written
from .limits import Bounds, LimitSearch
from .trials import Answer, Asking, Trials

_PADDING = " These plain words only add to the length, and so do the next ones."
_LONGEST_SHOWN = 40


def filler(length: int) -> str:
    return (FILLER + _PADDING * (length // len(_PADDING) + 1))[:length]


def masked(
    candidates: Candidates, kept: Set[int], values: dict[int, Any] | None = None
) -> Json | None:
    """The request without the user's text, if it has any."""
    texts = [number for number in kept if candidates.pieces[number].sort is Sort.TEXT]
    if not texts:
        return None
    return candidates.build(kept, dict.fromkeys(texts, YOUR_TEXT) | (values or {}))


def stand_in_advice(piece: Piece) -> str:
    if piece.sort is Sort.NAME:
        return f"use nine letters and digits as {piece.kind}"
    if piece.plain == FILLER or (piece.sort is Sort.TEXT and piece.plain != "{}"):
        return f"send other content in place of {piece.kind}"
    return f"send {json.dumps(piece.plain)[:_LONGEST_SHOWN]} in place of {piece.kind}"


def explain(trials: Trials, candidates: Candidates, number: int, refusal: Answer) -> Asking[Cause]:
    search = ValueSearch(trials, candidates, number, refusal)
    if search.piece.sort is Sort.NUMBER:
        return (yield from search.too_high())
    can_be_varied = search.piece.is_prose or search.piece.sort is Sort.NAME
    if not (isinstance(search.value, str) and can_be_varied):
        return search.as_it_is()
    cause = yield from search.too_long()
    if cause is None:
        cause = yield from search.character()
    return cause or search.as_it_is()


class ValueSearch:
    def __init__(
        self, trials: Trials, candidates: Candidates, number: int, refusal: Answer
    ) -> None:
        self.piece = candidates.pieces[number]
        self.value = candidates.value(number)
        self._trials = trials
        self._candidates = candidates
        self._number = number
        self._hints = refusal.numbers
        self._kept = candidates.only([number])

    def _build(self, value: Any) -> Json:
        return self._candidates.build(self._kept, {self._number: value})

    def too_high(self, roughly: bool = False) -> Asking[Cause]:
        piece = self.piece
        sign = 1 if self.value > 0 else -1
        known = Bounds(abs(piece.plain), int(abs(self.value)))
        search = LimitSearch(self._trials, lambda size: self._build(sign * size), known)
        if roughly:
            bounds = yield from search.to_power_of_two()
        else:
            bounds = yield from search.exactly(self._hints)
        change = self._keep_within(sign * bounds.accepted)
        refused = self.value if bounds.refused == known.refused else sign * bounds.refused
        what = f"{refused} as {piece.kind}"
        return Cause(what, (piece.path,), self._build(refused), change, bounds)

    def _keep_within(self, limit: int) -> Change:
        piece = self.piece
        if self.value > 0:
            advice = f"send at most {limit} as {piece.kind}"
            return changes.alter(piece, advice, lambda value: min(value, limit))
        advice = f"send at least {limit} as {piece.kind}"
        return changes.alter(piece, advice, lambda value: max(value, limit))

    def too_high_beside(self, kept: frozenset[int]) -> Asking[Cause]:
        """For a number that is accepted in a smaller request."""
        self._kept = kept
        cause = yield from self.too_high(roughly=True)
        assert cause.limit
        hidden = masked(self._candidates, kept, {self._number: cause.limit.refused})
        return cause._replace(what=f"{cause.what} beside the rest of this request", masked=hidden)

    def too_long(self) -> Asking[Cause | None]:
        piece = self.piece

        def of_length(length: int) -> Json:
            is_name = piece.sort is Sort.NAME
            return self._build(piece.plain.ljust(length, "x") if is_name else filler(length))

        known = Bounds(len(piece.plain), len(self.value))
        if known.refused <= known.accepted:
            return None
        if not (yield from self._trials.refuses(of_length(known.refused))):
            return None
        bounds = yield from LimitSearch(self._trials, of_length, known).exactly(self._hints)
        most = bounds.accepted
        advice = f"keep {piece.kind} to {most} characters"
        if piece.sort is Sort.NAME:  # two names that are cut could become one
            change = changes.leave_out(piece, advice, lambda name: len(name) > most)
        else:
            change = changes.alter(piece, advice, lambda text: text[:most])
        what = f"{bounds.refused} characters as {piece.kind}"
        return Cause(what, (piece.path,), of_length(bounds.refused), change, bounds)

    def character(self) -> Asking[Cause | None]:
        """Bisects the value's characters other than ASCII letters, digits and spaces."""
        piece = self.piece
        suspects = sorted({one for one in self.value if not _is_plain(one, piece)})

        def holding(characters: list[str]) -> Json:
            if piece.sort is Sort.NAME:  # of the stand-in's length, so that only they differ
                return self._build("n" + "".join(characters).ljust(len(piece.plain) - 1, "x"))
            return self._build(f"{FILLER} {''.join(characters)}")

        if not suspects or not (yield from self._trials.refuses(holding(suspects))):
            return None
        while len(suspects) > 1:
            middle = len(suspects) // 2
            in_first_half = yield from self._trials.refuses(holding(suspects[:middle]))
            suspects = suspects[:middle] if in_first_half else suspects[middle:]
        if not (yield from self._trials.refuses(holding(suspects))):
            return None
        found = suspects[0]
        what = f"{_named(found)} in {piece.kind}"
        if piece.sort is Sort.NAME:
            change = changes.leave_out(piece, f"avoid {what}", lambda name: found in name)
        else:
            change = changes.alter(piece, f"avoid {what}", lambda text: _without(text, found))
        return Cause(what, (piece.path,), holding(suspects), change)

    def as_it_is(self) -> Cause:
        piece = self.piece
        change = changes.leave_out(piece, stand_in_advice(piece))
        if piece.is_prose:
            advice = f"change the text at `{written(piece.path)}`"
            change = changes.leave_out(piece, advice, lambda text: bool(text == self.value))
        hidden = masked(self._candidates, self._kept)
        return Cause(piece.kind, (piece.path,), self._build(self.value), change, masked=hidden)


def _is_plain(character: str, piece: Piece) -> bool:
    if character.isascii() and character.isalnum():
        return True
    return piece.is_prose and character in " .,\n"


def _named(character: str) -> str:
    if character.isascii() and character.isprintable() and character not in " `":
        return f"the character `{character}`"
    return f"the character U+{ord(character):04X}"


def _without(text: Any, character: str) -> Any:
    return text.replace(character, " ") if isinstance(text, str) else text
