"""Folds verdicts as they come, so that memory does not grow with the number of calls.

Calls of one kind share a result. It has each fault once, with the first call that showed it.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from ...common.words import counted, listed
from ...engine.cost import total
from ...report.completeness import setup_failure
from ...report.model import (
    Finding,
    Json,
    RequestRecord,
    Result,
    Usage,
    identity,
    is_worse,
    status_of,
)
from .call import Unjudged
from .guard import REFUSALS
from .saving import size_of
from .verdict import WHOSE, Verdict

MAX_PLACES = 10  # of one code, in one kind of call
MAX_SAVED_CALLS = 100
MAX_SAVED_SIZE = 32 * 1024 * 1024

_MOST_NAMES = 4  # of models, of servers, and of the routes of unjudged calls


class _Kind:
    """All the calls of one kind, which become one result."""

    def __init__(self, first: Result) -> None:
        self.calls = 0
        self._first = first
        self._findings: dict[tuple[str, str], Finding] = {}
        self._requests: list[RequestRecord] = []
        self._exercises: dict[str, None] = {}
        self._all_fragments = True

    def add(self, result: Result) -> bool:
        """True if the call has a finding that no earlier one had."""
        self.calls += 1
        self._exercises |= dict.fromkeys(result.exercises)
        self._all_fragments &= result.fragment
        is_new = [self._add_finding(finding) for finding in result.findings]
        if any(is_new):
            self._requests += result.requests
        return any(is_new)

    def _add_finding(self, finding: Finding) -> bool:
        key = identity(finding)
        places = [(code, path) for code, path in self._findings if code == finding.code]
        if key not in places and len(places) >= MAX_PLACES:
            key = places[-1]  # a server can invent any number of member names
        known = self._findings.get(key)
        occurrences = finding.occurrences + (known.occurrences if known else 0)
        if known and not is_worse(finding, known):
            self._findings[key] = replace(known, occurrences=occurrences)
            return False
        self._findings[key] = replace(finding, request=len(self._requests), occurrences=occurrences)
        return True

    def result(self) -> Result:
        findings = tuple(self._findings.values())
        return replace(
            self._first,
            status=status_of(findings),
            findings=findings,
            requests=tuple(self._requests) or self._first.requests,
            metrics={"calls": self.calls},
            exercises=tuple(self._exercises),
            fragment=self._all_fragments,
        )


class Tally:
    def __init__(self) -> None:
        self.calls = 0
        self.reached = 0  # calls that were judged, and that no setup problem stopped
        self.usage: Usage | None = None
        self.saved: list[Json] = []
        self.not_saved = 0
        self.refusal: Verdict | None = None  # the first call that `check --request` can shrink
        self.models: set[str] = set()
        self.answered_models: set[str] = set()
        self.servers: set[str] = set()
        self._kinds: dict[str, _Kind] = {}
        self._blamed: Counter[tuple[str, bool]] = Counter()  # by whose fault, and whether it failed
        self._unjudged: Counter[Unjudged] = Counter()
        self._details: dict[Unjudged, set[str]] = {}

    def add(self, verdict: Verdict) -> None:
        if verdict.unjudged:
            self.add_unjudged(verdict.unjudged, 1, verdict.detail or verdict.route)
            return
        result = verdict.result
        assert result is not None
        self.calls += 1
        if not setup_failure(result):
            self.reached += 1
        self.usage = total([self.usage, *(request.usage for request in result.requests)])
        self._blamed[verdict.whose, verdict.failed] += 1
        _note(self.models, verdict.model)
        _note(self.answered_models, verdict.answered_model)
        _note(self.servers, verdict.server)
        kind = self._kinds.setdefault(result.probe, _Kind(result))
        is_new = kind.add(result)
        if is_new and verdict.har_entry:
            self._save(verdict.har_entry)
        if verdict.can_shrink and not self.refusal:
            self.refusal = verdict

    def add_unjudged(self, why: Unjudged, count: int, detail: str = "") -> None:
        if why not in REFUSALS:
            self.calls += count
        self._unjudged[why] += count
        _note(self._details.setdefault(why, set()), detail)

    def _save(self, entry: Json) -> None:
        size = sum(map(size_of, [*self.saved, entry]))
        if len(self.saved) < MAX_SAVED_CALLS and size <= MAX_SAVED_SIZE:
            self.saved.append(entry)
        else:
            self.not_saved += 1

    def results(self) -> tuple[Result, ...]:
        results = [kind.result() for kind in self._kinds.values()]
        for why, count in self._unjudged.items():
            reason = f"{counted(count, 'call')} not judged: {why.reason}"
            if self._details[why]:
                reason += f" ({listed(sorted(self._details[why]))})"
            results.append(Result(why.name, "skip", reason=reason, metrics={"calls": count}))
        return tuple(results)

    def summary(self) -> str:
        """Whose fault the calls were, in one sentence."""
        parts = []
        for words in WHOSE.values():
            failed, warned = self._blamed[words, True], self._blamed[words, False]
            parts += [(failed, f"failed ({words})"), (warned, f"had a warning ({words})")]
        parts.append((self._blamed["", False], "had no fault"))
        parts.append((self.calls - sum(self._blamed.values()), "got no verdict"))
        said = [f"{count:,} {outcome}" for count, outcome in parts if count]
        return f"Of {counted(self.calls, 'call')}, {', '.join(said)}." if said else ""


def _note(names: set[str], name: str) -> None:
    if name and len(names) < _MOST_NAMES:
        names.add(name)
