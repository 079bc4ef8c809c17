"""What the sender of a request knows about it. Rules are told this, and never guess it."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from ..findings.rule import Rule
from .ask import Ask


class Feature(NamedTuple):
    """An optional part of a request that a server may refuse."""

    rule: Rule
    label: str
    # The top-level request members that hold it. The first is the path of a finding.
    members: tuple[str, ...]
    # A pattern for a lower-case error that names it. Without one, only a probe can show it.
    wording: str = ""
    # Whether a request has it. This confirms what an error names, and is no evidence alone.
    is_in: Callable[[Ask], object] = bool
    # The key goes in another header than usual, so a 401 is about that header.
    moves_key: bool = False


class Mistake(Enum):
    """What is wrong with a request on purpose."""

    MALFORMED_JSON = "malformed JSON"
    INVALID_REQUEST = "an invalid request"
    UNKNOWN_MODEL = "an unknown model"
    WRONG_KEY = "a wrong key"
    NO_DOCUMENTS = "an empty list of documents"  # a server may also answer it, with no results


class Expectation(NamedTuple):
    """The default expects nothing, as for a request that someone else made."""

    # The only feature that this request adds to one that the server accepts.
    tests: Feature | None = None
    mistake: Mistake | None = None
    # The answer's text is not needed, so the lack of one is not inconclusive.
    any_answer: bool = False
    # The probe's script judges a refusal, because only other replies show what it means.
    may_be_refused: bool = False
    # The prompt fits any context, so "too long" is about the setup.
    is_small: bool = False
    # False once it is known that no request without the tested feature was accepted.
    has_control: bool = True
    # Someone else made the request, so it is checked too.
    may_be_invalid: bool = False


NOTHING = Expectation()
