"""Searches for the largest number, length or size that is accepted."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ...report.model import Json
from .trials import Asking, Trials

# People choose limits like these, so they are tried before the numbers between them.
_BINARY = [2**power for power in range(2, 21)] + [2**power - 1 for power in (31, 32, 53, 63)]
_DECIMAL = [digit * 10**power for power in range(1, 7) for digit in range(1, 10)]
_CLOSE_ENOUGH = 0.1  # of the limit
_KEPT_BACK = 3  # requests that are saved for proving that the repaired request is accepted


class Bounds(NamedTuple):
    accepted: int
    refused: int


class LimitSearch:
    def __init__(self, trials: Trials, build: Callable[[int], Json], bounds: Bounds) -> None:
        self._trials = trials
        self._build = build
        self.bounds = bounds

    def exactly(self, hints: Iterable[int]) -> Asking[Bounds]:
        """Finds a round limit, or one that the error states. Any other is found roughly."""
        for hint in self._inside(hints)[:2]:
            yield from self._try(hint)
            yield from self._try(hint + 1)
        for round_numbers in (_BINARY, _DECIMAL):
            yield from self._bisect(round_numbers)
            if self.bounds.accepted in round_numbers:
                yield from self._try(self.bounds.accepted + 1)
        yield from self._try(self.bounds.refused - 1)
        return (yield from self.roughly())

    def to_power_of_two(self) -> Asking[Bounds]:
        """To within a factor of two, for when each request is costly."""
        yield from self._bisect(_BINARY)
        return self.bounds

    def roughly(self) -> Asking[Bounds]:
        """To within a tenth."""
        while self._may_go_on():
            accepted, refused = self.bounds
            if refused - accepted <= max(1, accepted * _CLOSE_ENOUGH):
                break
            yield from self._try((accepted + refused) // 2)
        return self.bounds

    def _bisect(self, numbers: list[int]) -> Asking[None]:
        while self._inside(numbers) and self._may_go_on():
            inside = self._inside(numbers)
            yield from self._try(inside[len(inside) // 2])

    def _may_go_on(self) -> bool:
        return self._trials.left > _KEPT_BACK

    def _inside(self, numbers: Iterable[int]) -> list[int]:
        return [one for one in numbers if self.bounds.accepted < one < self.bounds.refused]

    def _try(self, number: int) -> Asking[None]:
        if not self._inside([number]) or not self._may_go_on():
            return
        if (yield from self._trials.refuses(self._build(number))):
            self.bounds = self.bounds._replace(refused=number)
        else:
            self.bounds = self.bounds._replace(accepted=number)
