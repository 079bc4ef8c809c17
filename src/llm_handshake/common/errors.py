"""The error for a user's mistake, and the exit codes."""

from __future__ import annotations

import os
from collections.abc import Iterable

from .. import __version__

EXIT_OK = 0
EXIT_FAILED = 1
EXIT_INPUT = 2
EXIT_REGRESSION = 3
EXIT_BUG = 5
EXIT_INTERRUPTED = 130


class InputError(ValueError):
    """Bad settings, failed local I/O or an unusable file. Its one line holds no secret."""


def unknown(what: str, name: str, known: Iterable[str], otherwise: str = "") -> InputError:
    """The error for a mistyped name. It suggests the nearest known one, or says `otherwise`."""
    # Imported here, because `--help` loads this module and must start fast.
    from difflib import get_close_matches

    from .redact import REDACTED, looks_like_key

    message = f"unknown {what} {name!r}"
    if looks_like_key(name):
        message = f"unknown {what} {REDACTED}"
    nearest = get_close_matches(name.lower(), list(known), n=1)
    if nearest:
        message += f"; did you mean {nearest[0]!r}?"
    elif otherwise:
        message += f"; {otherwise}"
    return InputError(message)


def describe_bug(error: Exception) -> str:
    """Where it happened, without the exception's text, which may quote a key or a reply."""
    from traceback import extract_tb

    frames = extract_tb(error.__traceback__)[-4:]
    places = " > ".join(f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in frames)
    kind = type(error).__name__
    return f"{kind} at {places} (version {__version__})"


def check_range(
    what: str, value: float | None, low: float, high: float | None = None, whole: bool = True
) -> None:
    """Refuses anything but None or a finite number within the bounds."""
    if value is None or _is_in_range(value, low, high, whole):
        return
    kind = "a whole number" if whole else "a number"
    if high is None:
        raise InputError(f"{what} must be {kind} of at least {low}")
    raise InputError(f"{what} must be {kind} from {low} to {high}")


def _is_in_range(value: float, low: float, high: float | None, whole: bool) -> bool:
    if type(value) not in (int, float):  # isinstance would accept True
        return False
    if whole and type(value) is float:
        return False
    if high is None:
        return low <= value < float("inf")
    return low <= value <= high
