"""How long a server asks its clients to wait. Providers say it in several ways."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from datetime import datetime, timezone

from ..rules.errors.complaints import complaint
from ..wire.reply import Reply

_NUMBER = r"\d{1,15}(?:\.\d{1,12})?"
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = rf"({_NUMBER})(ms|s|m|h)"  # of a duration such as 1m30.5s
_IN_WORDS = re.compile(rf"(?:try again|retry) (?:in|after) ((?:{_PART})+\b|{_NUMBER}(?= sec))")
_HTTP_DATE = "%a, %d %b %Y %H:%M:%S GMT"
_EPOCH_SECONDS = 10**9  # a larger number is a time, and not a duration
_EPOCH_MILLISECONDS = 10**12

# The headers with what is left of a limit, and with when it is full again.
ALLOWANCES = {
    "requests": (
        ("x-ratelimit-remaining-requests", "x-ratelimit-reset-requests"),
        ("anthropic-ratelimit-requests-remaining", "anthropic-ratelimit-requests-reset"),
        ("x-ratelimit-remaining", "x-ratelimit-reset"),
        ("ratelimit-remaining", "ratelimit-reset"),
    ),
    "tokens": (
        ("x-ratelimit-remaining-tokens", "x-ratelimit-reset-tokens"),
        ("anthropic-ratelimit-tokens-remaining", "anthropic-ratelimit-tokens-reset"),
    ),
}


def wait_asked(reply: Reply) -> float | None:
    """The seconds that a throttled reply asks for, or None if it does not say."""
    headers = reply.headers
    in_words = _IN_WORDS.search(complaint(reply, ("message",)))
    stated = [headers.get("retry-after-ms", "") + "ms", headers.get("retry-after", "")]
    if in_words:
        stated.append(in_words[1])
    for text in stated:
        seconds = seconds_until(text, headers)
        if seconds is not None:
            return seconds
    for unit in ALLOWANCES:
        stated_allowance = allowance(headers, unit)
        if stated_allowance is None:
            continue
        left, reset = stated_allowance
        if left == 0:
            return reset
    return None


def allowance(headers: Mapping[str, str], unit: str) -> tuple[int, float] | None:
    """How many requests or tokens are left, and the seconds until there are more."""
    for left_name, reset_name in ALLOWANCES[unit]:
        left = headers.get(left_name, "")
        reset = seconds_until(headers.get(reset_name, ""), headers)
        if re.fullmatch(r"[0-9]{1,15}", left) and reset is not None:
            return int(left), reset
    return None


def seconds_until(text: str, headers: Mapping[str, str]) -> float | None:
    """Reads seconds, a duration with units, a Unix time, an HTTP date or an ISO date."""
    if not text:
        return None
    if re.fullmatch(f"(?:{_PART}){{1,4}}", text):
        return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    if not re.fullmatch(_NUMBER, text):
        moment = _time_of(text)
    elif float(text) >= _EPOCH_MILLISECONDS:
        moment = float(text) / 1000
    elif float(text) >= _EPOCH_SECONDS:
        moment = float(text)
    else:
        return float(text)
    if moment is None:
        return None
    # The server's own clock, because ours may differ from it.
    now = _time_of(headers.get("date", "")) or time.time()
    return max(0.0, moment - now)


def _time_of(text: str) -> float | None:
    try:
        if text.endswith("GMT"):
            return datetime.strptime(text, _HTTP_DATE).replace(tzinfo=timezone.utc).timestamp()
        return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
