"""Asks the server about a body, at most once and within a budget."""

from __future__ import annotations

import json
from collections.abc import Generator
from typing import NamedTuple, TypeVar

from ...report.model import Json


class Answer(NamedTuple):
    """The server accepted a body, or refused it."""

    refusal: str = ""  # equal for the same refusal, and empty if the body was accepted
    words: frozenset[str] = frozenset()  # of the error; they only say what to try first
    numbers: tuple[int, ...] = ()  # of the error; they only say which limits to try first

    @property
    def accepted(self) -> bool:
        return not self.refusal


ACCEPTED = Answer()

T = TypeVar("T")
# Yields bodies. It receives None when no answer can be had, as after a rate limit.
Asking = Generator[Json, Answer | None, T]


class OutOfRequests(Exception):
    """The budget is used up, or the server gives no more answers."""


class Trials:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.sent = 0
        self._answers: dict[str, Answer] = {}

    @property
    def left(self) -> int:
        return self.budget - self.sent

    def remember(self, body: Json, answer: Answer) -> None:
        self._answers[json.dumps(body)] = answer

    def ask(self, body: Json) -> Asking[Answer]:
        key = json.dumps(body)
        if key not in self._answers:
            if not self.left:
                raise OutOfRequests
            answer = yield body
            if answer is None:
                raise OutOfRequests
            self.sent += 1
            self._answers[key] = answer
        return self._answers[key]

    def refuses(self, body: Json) -> Asking[bool]:
        answer = yield from self.ask(body)
        return not answer.accepted
