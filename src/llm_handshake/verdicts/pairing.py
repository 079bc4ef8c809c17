"""Which result of one report goes with which of another."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from ..common.errors import InputError
from ..report.model import Report, Result, identity

Pair = tuple[Result | None, Result | None]  # earlier and later; None where a report has no match


def by_probe(report: Report) -> dict[str, Result]:
    results: dict[str, Result] = {}
    for result in report.results:
        if result.probe in results:
            raise InputError(
                f"a report has two results for {result.probe!r}, "
                "so it cannot be matched with another"
            )
        results[result.probe] = result
    return results


def pairs(before: Report, after: Report) -> list[Pair]:
    """In the order of the later report, and then what only the earlier one has."""
    old, new = by_probe(before), by_probe(after)
    partners = {name: old.pop(name) for name in new if name in old}
    if after.kind == "inspect":
        # A capture is named after its file, and the next one may be saved under any name.
        # So pair those with the same findings, then those of the same area, then any that are left.
        for likeness in (_content, _area, _any_result):
            unmatched = [result for name, result in new.items() if name not in partners]
            partners.update(_take_alike(old, unmatched, likeness))
    matched: list[Pair] = [(partners.get(name), result) for name, result in new.items()]
    return matched + [(result, None) for result in old.values()]


def _take_alike(
    old: dict[str, Result], new: list[Result], likeness: Callable[[Result], Hashable]
) -> dict[str, Result]:
    """Removes from `old` a partner for each new result that has one, in order."""
    waiting: dict[Hashable, list[str]] = {}
    for name in reversed(old):
        waiting.setdefault(likeness(old[name]), []).append(name)
    partners = {}
    for result in new:
        names = waiting.get(likeness(result))
        if names:
            partners[result.probe] = old.pop(names.pop())
    return partners


def _content(result: Result) -> Hashable:
    return result.area, result.status, frozenset(map(identity, result.findings))


def _area(result: Result) -> Hashable:
    return result.area


def _any_result(result: Result) -> Hashable:
    return None
