"""The HTTP status of an error, as a log line or an exception gives it."""

from __future__ import annotations

import re

# 400 to 599, unless it is a part of a word, a path or a longer number, or has a unit.
_NUMBER = r"([45]\d\d)(?![\w/-]|[.:,]\d| ?(?:ms|bytes|tokens)\b)"
# As in "Error code: 400".
_LABELLED = re.compile(
    rf"(?:status|code|error|exception|http(?:/[\d.]+)?|answered|returned)\W{{1,4}}{_NUMBER}",
    re.IGNORECASE,
)
# As in "404 Not Found", or openai-node's "400 status code (no body)".
_WITH_REASON = re.compile(
    rf"\b{_NUMBER}\)? "
    r"(?:Bad|Unauth|Payment|Forbidden|Not|Unproc|Too|Internal|Service|Gateway|status code)"
)
# A bare number at the end of the text. "line 404" is from a traceback.
_LAST = re.compile(rf"(?<!line )(?<![\w.:/,-]){_NUMBER}\W{{0,8}}\Z")
# A bare number on the first line.
_FIRST = re.compile(rf"\W{{0,8}}{_NUMBER}\s*$", re.MULTILINE)


def status_in(text: str) -> int | None:
    """The last number that the text calls a status."""
    numbers = _LABELLED.findall(text) or _WITH_REASON.findall(text)
    return int(numbers[-1]) if numbers else None


def status_before(text: str) -> int | None:
    """For the text before an error's body. There a bare number is a status too."""
    found = _LAST.search(text)
    return int(found[1]) if found else status_in(text)


def status_after(text: str) -> int | None:
    """For the text after an error's body, where curl -w writes."""
    found = _FIRST.match(text)
    return int(found[1]) if found else status_in(text.lstrip().partition("\n")[0])
