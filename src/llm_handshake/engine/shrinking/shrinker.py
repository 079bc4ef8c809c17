"""Takes one cause after another out of a refused request, until the whole of it is accepted."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from ...report.model import Json
from ...rules.errors.causes import SEARCH_CUT_SHORT
from ...wire.api import Dialect
from ...wire.outline import Path
from . import changes
from .candidates import Candidates
from .cause import Cause, Change, same_place
from .causes import CauseSearch
from .order import Clues
from .trials import Answer, Asking, OutOfRequests, Trials


class End(Enum):
    REPAIRED = "the request was accepted without its causes"
    ALWAYS_REFUSED = "the plainest form of the request is refused too"
    NOT_REPEATED = "the same request was accepted when it was sent again"
    UNEXPLAINED = "no small part of the request explains it"
    OUT_OF_REQUESTS = SEARCH_CUT_SHORT


class Shrunk(NamedTuple):
    end: End
    causes: tuple[Cause, ...]
    repaired: Json | None  # the whole request as it was accepted
    requests: int


def shrink(
    dialect: Dialect,
    body: Json,
    refusal: Answer,
    budget: int,
    blamed: set[str],
    doubt: bool = False,
) -> Asking[Shrunk]:
    """With `doubt`, the refusal may have nothing to do with the request, as with a 500.

    The searches of a run share `blamed`, so that each tries first what the others have found.
    """
    shrinker = _Shrinker(dialect, body, Trials(budget), Clues(blamed, cleared=set()))
    try:
        end = yield from shrinker.run(refusal, doubt)
    except OutOfRequests:
        end = End.OUT_OF_REQUESTS
    if shrinker.repaired is not None and end is End.OUT_OF_REQUESTS:
        end = End.REPAIRED
    return Shrunk(end, shrinker.causes(), shrinker.repaired, shrinker.trials.sent)


class _Found(NamedTuple):
    cause: Cause
    same_refusal: bool  # its minimal request was refused as the whole request was


class _Shrinker:
    def __init__(self, dialect: Dialect, body: Json, trials: Trials, clues: Clues) -> None:
        self.trials = trials
        self.repaired: Json | None = None
        self._dialect = dialect
        self._body = body
        self._found: list[_Found] = []
        self._is_proven = False
        self._clues = clues

    def causes(self) -> tuple[Cause, ...]:
        """Until the search has finished, a cause counts only if it gave the same refusal.

        A different refusal may come from our own changes to the request.
        """
        return tuple(one.cause for one in self._found if self._is_proven or one.same_refusal)

    def run(self, refusal: Answer, doubt: bool) -> Asking[End]:
        body = self._body
        if doubt:
            if not (yield from self.trials.refuses(body)):
                self.repaired = body
                return End.NOT_REPEATED
            if (yield from self.trials.refuses(self._plainest(body))):
                return End.ALWAYS_REFUSED
        self.trials.remember(body, refusal)
        refused_forms = [body]
        while not refusal.accepted:
            outline = self._dialect.outline(body)
            search = CauseSearch(self.trials, outline, refusal, self._clues)
            cause = yield from search.run()
            if cause is None:
                cause = yield from self._limit_member(body)
            if cause is None:
                is_hopeless = yield from self.trials.refuses(self._plainest(body))
                return End.ALWAYS_REFUSED if is_hopeless else End.UNEXPLAINED
            changed = cause.change.apply(search.candidates)
            if changed in refused_forms:  # a change may undo an earlier one, and so on for ever
                return End.UNEXPLAINED
            refused_forms.append(changed)
            cause = cause._replace(paths=self._first_paths(cause, body))
            yield from self._note(cause, refusal)
            body = changed
            refusal = yield from self.trials.ask(body)
        self.repaired = body
        yield from self._drop_needless_causes()
        self._is_proven = True
        return End.REPAIRED

    def _note(self, cause: Cause, refusal: Answer) -> Asking[None]:
        answer = yield from self.trials.ask(cause.minimal)
        self._found.append(_Found(cause, answer.refusal == refusal.refusal))

    def _first_paths(self, cause: Cause, body: Json) -> tuple[Path, ...]:
        """The paths in the request as it was given. Earlier changes may have moved or renamed."""
        if body is self._body:
            return cause.paths
        first, changed = self._dialect.outline(self._body), self._dialect.outline(body)
        return tuple(same_place(path, changed, first) for path in cause.paths)

    def _plainest(self, body: Json) -> Json:
        candidates = Candidates(self._dialect.outline(body))
        return candidates.build(candidates.bare)

    def _limit_member(self, body: Json) -> Asking[Cause | None]:
        """The token limit is never left out. To see whether it is the cause, try its other name."""
        plainest = self._plainest(body)
        used = [name for name in self._dialect.limit_members if name in plainest]
        unused = [name for name in self._dialect.limit_members if name not in plainest]
        if not used or not unused:
            return None
        if not (yield from self.trials.refuses(plainest)):
            return None
        change = changes.rename_member(used[0], unused[0])
        if (yield from self.trials.refuses(self._changed(plainest, [change]))):
            return None
        return Cause(f"`{used[0]}`", ((used[0],),), plainest, change)

    def _changed(self, body: Json, wanted: Iterable[Change]) -> Json:
        for change in wanted:
            body = change.apply(Candidates(self._dialect.outline(body)))
        return body

    def _drop_needless_causes(self) -> Asking[None]:
        """Drops each change without which the request is still accepted. The last is needed."""
        for found in self._found[:-1]:
            others = [one for one in self._found if one is not found]
            body = self._changed(self._body, [one.cause.change for one in others])
            if not (yield from self.trials.refuses(body)):
                self._found = others
                self.repaired = body
