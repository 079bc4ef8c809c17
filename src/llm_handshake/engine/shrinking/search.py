"""Bisects the row of pieces for the one that turns an accepted request into a refused one.

Each request halves the suspicion that is left, and not the number of rungs. So a likely cause is
found in fewer requests than an unlikely one.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from .candidates import Candidates
from .order import Rung
from .trials import Asking, Trials

_LIKELY = 0.6  # a rung with this share of the suspicion that is left is tried alone


class Edge(NamedTuple):
    """Two requests that differ in one rung."""

    rung: int  # its place in the row
    accepted: frozenset[int]
    refused: frozenset[int]


def find_edge(
    trials: Trials, candidates: Candidates, rungs: Sequence[Rung], fixed: Sequence[int] = ()
) -> Asking[Edge | None]:
    """The request with all the rungs and the fixed pieces is known to be refused.

    Returns None if it is refused with no rung at all.
    """

    def first(count: int) -> frozenset[int]:
        kept = candidates.bare.union(*(rung.added for rung in rungs[:count]))
        return kept | candidates.added_by(fixed, kept)

    suspicion = [0.0, *accumulate(rung.weight for rung in rungs)]
    accepted, refused = -1, len(rungs)  # counts of rungs
    while refused - accepted > 1:
        low, high = suspicion[max(accepted, 0)], suspicion[refused]
        if accepted >= 0 and rungs[accepted].weight > (high - low) * _LIKELY:
            # The caller sends this next anyway. If it is refused, the rest need not be bisected.
            alone = candidates.only([*fixed, rungs[accepted].piece])
            if (yield from trials.refuses(candidates.build(alone))):
                return Edge(accepted, first(accepted), first(accepted + 1))
        count = _middle(rungs, suspicion, range(accepted + 1, refused), (low + high) / 2)
        if (yield from trials.refuses(candidates.build(first(count)))):
            refused = count
        else:
            accepted = count
    if refused == 0:
        return None
    return Edge(accepted, first(accepted), first(refused))


def _middle(rungs: Sequence[Rung], suspicion: list[float], counts: range, half: float) -> int:
    """How many rungs to send next: about half of the suspicion.

    It prefers to stop just before a likely rung. One request then clears all that the rung needs.
    """
    return min(counts, key=lambda count: abs(suspicion[count] - half) - rungs[count].weight / 4)
