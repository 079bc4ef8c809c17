"""Finds one cause of a refusal: the piece, and what about it is refused.

search.py finds a piece that turns an accepted request into a refused one. These explanations are
then tried in turn: the piece is refused alone; there are too many like it; the request is too
large; the piece is refused only together with others.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from typing import Any

from ...report.model import Json
from ...wire.outline import FILLER, Outline, Path, Piece, Sort
from . import changes, values
from .candidates import Candidates
from .cause import Cause, Change, written
from .limits import Bounds, LimitSearch
from .order import Clues, Rung, ladder, likeness
from .search import Edge, find_edge
from .trials import Answer, Asking, Trials

_MOST_TOGETHER = 4
_LEAST_COUNT = 2  # a second call or a second image can be one too many
_LEAST_SIZE = 1000  # characters; no server has a limit below this
_LONG_TEXT = 4000  # characters; if a shorter text is refused alone, its place is the likely cause


class CauseSearch:
    def __init__(self, trials: Trials, outline: Outline, refusal: Answer, clues: Clues) -> None:
        self.candidates = Candidates(outline)
        self._trials = trials
        self._refusal = refusal
        self._clues = clues  # we add to them, for later searches
        self._rungs = ladder(self.candidates, refusal.words, clues)

    def run(self) -> Asking[Cause | None]:
        """None if even the plainest form is refused, or if no small set of pieces is."""
        edge = yield from find_edge(self._trials, self.candidates, self._rungs)
        if edge is None:
            return None
        self._clues.cleared.update(likeness(self.candidates, number) for number in edge.accepted)
        piece = self._rungs[edge.rung].piece
        if (yield from self._refuses(self.candidates.only([piece]))):
            return (yield from self._alone(piece, edge))
        if self.candidates.pieces[piece].is_token_limit:
            # It shares the context with the prompt, so its limit depends on all the rest.
            search = values.ValueSearch(self._trials, self.candidates, piece, self._refusal)
            return (yield from search.too_high_beside(edge.refused))
        cause = yield from self._too_many_in_rung(edge)
        if cause is None and self._rungs[edge.rung].is_bulk:
            cause = yield from self._too_large(changes.size_of(self.candidates.outline.body))
        return cause or (yield from self._together(piece, self._rungs[: edge.rung]))

    def _refuses(self, kept: Set[int]) -> Asking[bool]:
        return self._trials.refuses(self.candidates.build(kept))

    def _alone(self, number: int, edge: Edge) -> Asking[Cause]:
        candidates = self.candidates
        piece = candidates.pieces[number]
        if piece.sort in (Sort.MEMBER, Sort.FORM):  # another text or number may well be accepted
            self._clues.blamed.add(piece.kind)
        minimal = candidates.build(candidates.only([number]))
        if piece.sort is Sort.TEXT and changes.size_of(minimal) > _LONG_TEXT:
            too_large = yield from self._too_large(changes.size_of(minimal))
            if too_large:
                return too_large
        if piece.sort in (Sort.TEXT, Sort.NAME, Sort.NUMBER):
            return (yield from values.explain(self._trials, candidates, number, self._refusal))
        change = yield from self._change(number, [number], edge.accepted)
        what = piece.kind
        for member in change.supplies:
            what += f", in a request with no `{member}`"
        return Cause(what, (piece.path,), minimal, change)

    def _change(self, number: int, cause: list[int], accepted: Set[int]) -> Asking[Change]:
        """How to take this piece of the cause out: rewrite it if that works, or else drop it."""
        candidates = self.candidates
        piece = candidates.pieces[number]
        rewrite = candidates.outline.rewrites.get(piece.path)
        if rewrite:
            rewritten = changes.rewritten(candidates, candidates.only(cause), {piece.path: rewrite})
            if not (yield from self._trials.refuses(rewritten)):
                return changes.rewrite(rewrite)
        if piece.sort is not Sort.MEMBER:
            return changes.leave_out(piece, values.stand_in_advice(piece))
        if accepted.isdisjoint(candidates.of_kind(piece)):
            change = changes.leave_out(piece, f"leave out {piece.kind}")
            return change._replace(loses_purpose=piece.path in candidates.outline.purpose)
        # Some pieces of its kind were accepted, and those stay.
        passed = [candidates.value(one) for one in candidates.of_kind(piece) if one in accepted]
        own = candidates.value(number)

        def is_suspect(value: Any) -> bool:
            return bool(value == own or (isinstance(own, str) and value not in passed))

        return changes.leave_out(piece, f"leave out `{written(piece.path)}`", is_suspect)

    def _together(self, last: int, rungs: Sequence[Rung]) -> Asking[Cause | None]:
        """Keeps the pieces found so far, and bisects the rungs before them for one more."""
        candidates = self.candidates
        found = [last]
        while len(found) < _MOST_TOGETHER:
            edge = yield from find_edge(self._trials, candidates, rungs, found)
            if edge is None:
                return None
            found.append(rungs[edge.rung].piece)
            rungs = rungs[: edge.rung]
            if (yield from self._refuses(candidates.only(found))):
                return (yield from self._combination(found))
        return None

    def _combination(self, found: list[int]) -> Asking[Cause]:
        candidates = self.candidates
        pieces = [candidates.pieces[number] for number in reversed(found)]

        def pieces_left(number: int) -> int:
            return len(candidates.without(candidates.of_kind(candidates.pieces[number])))

        least_needed = max(found, key=pieces_left)
        change = yield from self._change(least_needed, found, frozenset())
        kept = candidates.only(found)
        return Cause(
            " together with ".join(piece.kind for piece in pieces),
            tuple(piece.path for piece in pieces),
            candidates.build(kept),
            change,
            masked=values.masked(candidates, kept),
        )

    def _too_many_in_rung(self, edge: Edge) -> Asking[Cause | None]:
        """A call and its result come in one rung, and either may be the one too many."""
        rung = self._rungs[edge.rung]
        for number in (rung.piece, *sorted(rung.added - {rung.piece})):
            cause = yield from self._too_many(number, edge)
            if cause:
                return cause
        return None

    def _too_many(self, number: int, edge: Edge) -> Asking[Cause | None]:
        """The count is the cause if the siblings are refused, but not with any one left out."""
        candidates = self.candidates
        piece = candidates.pieces[number]
        holder = piece.path[:-1]
        siblings = [one for one in sorted(edge.refused) if _is_in(candidates.pieces[one], holder)]
        is_element = isinstance(piece.path[-1], int) or piece.path in candidates.outline.values
        if not is_element or not holder or number not in siblings or len(siblings) < _LEAST_COUNT:
            return None
        many = candidates.only(siblings)
        if not (yield from self._refuses(many)):
            return None
        others = [one for one in siblings if number in candidates.without([one], many)]
        is_one_kind = len({candidates.pieces[one].kind for one in siblings}) == 1
        if len(others) < (1 if is_one_kind else 2):
            return None  # the only other one may be the second half of a pair
        for other in dict.fromkeys([others[0], others[-1]]):
            if (yield from self._refuses(candidates.without([other], many))):
                return None
        accepted = _count(candidates, candidates.without([number], many), holder)
        refused = _count(candidates, many, holder)
        return Cause(
            f"{refused} entries in `{written(holder)}`",
            (holder,),
            candidates.build(many),
            changes.keep_first(holder, accepted),
            Bounds(accepted, refused),
        )

    def _too_large(self, size: int) -> Asking[Cause | None]:
        """Whether a plain prompt of this size is refused too."""
        candidates = self.candidates
        prompt = candidates.outline.prompt
        if prompt is None or size < _LEAST_SIZE:
            return None
        least = changes.size_of(candidates.build(candidates.bare))

        def padded(total: int) -> Json:
            text = values.filler(total - least + len(FILLER))
            return candidates.build(candidates.bare, edits={prompt: (text,)})

        if not (yield from self._trials.refuses(padded(size))):
            return None
        bounds = yield from LimitSearch(self._trials, padded, Bounds(least, size)).roughly()
        what = f"a request of {bounds.refused} characters"
        return Cause(what, (), padded(bounds.refused), changes.shorten(bounds.accepted), bounds)


def _is_in(piece: Piece, holder: Path) -> bool:
    return piece.sort is Sort.MEMBER and piece.path[:-1] == holder


def _count(candidates: Candidates, kept: Set[int], holder: Path) -> int:
    """How many entries the holder has when only these pieces are kept."""
    left_out = [candidates.pieces[number] for number in candidates.everything - kept]
    gone = {piece.path for piece in left_out if piece.sort is Sort.MEMBER}
    return sum(child not in gone for child in candidates.outline.children(holder))
