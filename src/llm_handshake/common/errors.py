"""The error for a mistake of the user's, and the exit codes."""

from __future__ import annotations

from collections.abc import Iterable

EXIT_OK = 0
EXIT_FAILED = 1
EXIT_INPUT = 2
EXIT_REGRESSION = 3
EXIT_BUG = 5
EXIT_INTERRUPTED = 130


class InputError(ValueError):
    """Bad configuration, local I/O or an unusable file. The message is one line and holds no secret."""


def unknown(what: str, name: str, known: Iterable[str], otherwise: str = "") -> InputError:
    """The error for a mistyped name: the nearest known one, or else the advice given."""
    from difflib import get_close_matches

    from .redact import REDACTED, looks_like_key

    near = get_close_matches(name.lower(), list(known), n=1)
    advice = f"did you mean {near[0]!r}?" if near else otherwise
    shown = REDACTED if looks_like_key(name) else repr(name)
    return InputError(f"unknown {what} {shown}" + (f"; {advice}" if advice else ""))


def check_range(
    what: str, value: float | None, low: float, high: float | None = None, whole: bool = True
) -> None:
    """Refuses anything but None or a finite number within the bounds."""
    if value is None:
        return
    is_number = type(value) in ((int,) if whole else (int, float))
    if not (is_number and low <= value < float("inf") and (high is None or value <= high)):
        bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise InputError(f"{what} must be a {'whole ' if whole else ''}number {bounds}")
