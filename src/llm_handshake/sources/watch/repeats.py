"""Notices an application that retries a call, or that goes round in a loop."""

from __future__ import annotations

from collections import OrderedDict

from ...common.words import counted
from .call import ABANDONED
from .verdict import Verdict

LOOP_LENGTH = 5  # calls in a row

_REMEMBERED = 256  # requests that went wrong


class Repeats:
    def __init__(self) -> None:
        self.retries = 0
        self.longest_loop = 0
        self._went_wrong: OrderedDict[bytes, None] = OrderedDict()
        self._previous = Verdict()
        self._in_a_row = 0

    def add(self, verdict: Verdict, status: int | None) -> str:
        """A word for the call's line: "retry", "loop" or none."""
        is_retry = verdict.asked in self._went_wrong
        self.retries += is_retry
        self._remember(verdict, status)
        is_loop = self._extend_loop(verdict, is_retry)
        if is_retry:
            return "retry"
        return "loop" if is_loop else ""

    def _remember(self, verdict: Verdict, status: int | None) -> None:
        self._went_wrong.pop(verdict.asked, None)
        went_wrong = verdict.failed or verdict.unjudged == ABANDONED or (status or 0) >= 400
        if verdict.asked and went_wrong:
            self._went_wrong[verdict.asked] = None
        if len(self._went_wrong) > _REMEMBERED:
            self._went_wrong.popitem(last=False)

    def _extend_loop(self, verdict: Verdict, is_retry: bool) -> bool:
        """In a loop the conversation changes, and the tool call or the fault stays the same.

        The same request with the same good answer is a load test, and not a loop.
        """
        if verdict.result is None or is_retry:
            return False
        previous, self._previous = self._previous, verdict
        same_call = verdict.calls_tools and verdict.answer == previous.answer
        same_failure = verdict.failed and _codes(verdict) == _codes(previous)
        if verdict.asked != previous.asked and (same_call or same_failure):
            self._in_a_row += 1
        else:
            self._in_a_row = 1
        if self._in_a_row < LOOP_LENGTH:
            return False
        self.longest_loop = max(self.longest_loop, self._in_a_row)
        return True

    def sentences(self) -> list[str]:
        sentences = []
        if self.retries:
            times = counted(self.retries, "time")
            sentences.append(f"The application sent a failed request again, {times}.")
        if self.longest_loop:
            sentences.append(
                f"The application may be in a loop: {self.longest_loop:,} calls in a row "
                "got the same tool call or the same failure."
            )
        return sentences


def _codes(verdict: Verdict) -> set[str]:
    return {finding.code for finding in verdict.faults}
