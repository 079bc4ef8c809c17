"""The changes that take a cause out of a whole request."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Set
from typing import Any

from ...report.model import Json
from ...wire.outline import Path, Piece, Rewrite
from .candidates import Candidates
from .cause import Change, written

Test = Callable[[Any], bool]  # of a piece's value

_MARGIN = 0.9  # real text can take more tokens than filler of its size


def size_of(body: Json) -> int:
    return len(json.dumps(body, ensure_ascii=False, separators=(",", ":")))


def _any_value(value: Any) -> bool:
    return True


def _like(candidates: Candidates, piece: Piece, test: Test = _any_value) -> list[int]:
    return [number for number in candidates.of_kind(piece) if test(candidates.value(number))]


def leave_out(piece: Piece, advice: str, test: Test = _any_value) -> Change:
    """Removes the members of this kind, or replaces the values with their stand-ins."""

    def apply(candidates: Candidates) -> Json:
        return candidates.build(candidates.without(_like(candidates, piece, test)))

    return Change(advice, apply)


def rewritten(candidates: Candidates, kept: Set[int], rewrites: Mapping[Path, Rewrite]) -> Json:
    edits = {path: one.values for path, one in rewrites.items() if one.values}
    body = candidates.build(kept, edits=edits)
    for one in rewrites.values():
        body |= one.supplies or {}
    return body


def rewrite(example: Rewrite) -> Change:
    """Follows the example's advice in every place that it fits."""

    def apply(candidates: Candidates) -> Json:
        rewrites = candidates.outline.rewrites.items()
        alike = {path: one for path, one in rewrites if one.advice == example.advice}
        return rewritten(candidates, candidates.everything, alike)

    return Change(example.advice, apply, supplies=tuple(example.supplies or ()))


def alter(piece: Piece, advice: str, altered: Callable[[Any], Any]) -> Change:
    def apply(candidates: Candidates) -> Json:
        values = {number: altered(candidates.value(number)) for number in _like(candidates, piece)}
        return candidates.build(candidates.everything, values)

    return Change(advice, apply)


def keep_first(holder: Path, count: int) -> Change:
    def apply(candidates: Candidates) -> Json:
        holders = {piece.path[:-1] for piece in candidates.pieces}
        alike = [path for path in holders if _without_indexes(path) == _without_indexes(holder)]
        extra = {child for path in alike for child in candidates.outline.children(path)[count:]}
        unwanted = [n for n, piece in enumerate(candidates.pieces) if piece.path in extra]
        return candidates.build(candidates.without(unwanted))

    return Change(f"send at most {count} in `{written(holder)}`", apply)


def _without_indexes(path: Path) -> list[str]:
    return [part for part in path if isinstance(part, str)]


def shorten(accepted_size: int) -> Change:
    """Cuts every text by the same share."""

    def apply(candidates: Candidates) -> Json:
        prose = {}
        for number, piece in enumerate(candidates.pieces):
            if piece.is_prose and isinstance(candidates.value(number), str):
                prose[number] = candidates.value(number)
        total = sum(map(len, prose.values()))
        excess = size_of(candidates.outline.body) - accepted_size * _MARGIN
        kept_share = min(1.0, max(0.0, 1 - excess / max(total, 1)))
        cut = {}
        for number, text in prose.items():
            length = max(1, int(len(text) * kept_share))
            cut[number] = text[:length]
        return candidates.build(candidates.everything, cut)

    return Change(f"keep the request under about {accepted_size} characters", apply)


def rename_member(old: str, new: str) -> Change:
    def apply(candidates: Candidates) -> Json:
        body = candidates.outline.body
        return {new if name == old else name: value for name, value in body.items()}

    return Change(f"send `{new}` in place of `{old}`", apply)
