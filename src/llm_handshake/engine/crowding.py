"""Whether a slow local server does better with one request at a time.

A server that shares one processor among its requests gains nothing from more of them. With one at
a time it switches less, and can reuse the last prompt. But a server whose speed is only uneven
looks the same at first. So a run tries one at a time, and keeps to that only while it helps.
"""

from __future__ import annotations

from ..report.model import Usage

_REPLIES_TO_COMPARE = 8
_SLOW_SECONDS = 0.5  # with quicker replies, the pause between two requests would cost too much
_LEAST_GAIN = 0.6  # a reply alone must take at most this share of its time beside others
_READ_PER_TOKEN = 4  # a processor reads this many tokens in the time that it writes one
_START_TOKENS = 8  # what starting a reply costs


class Crowding:
    def __init__(self) -> None:
        # Each holds the seconds that a reply took for one token of work.
        self._crowded: list[float] = []
        self._alone: list[float] = []
        self._has_failed = False

    @property
    def wants_one(self) -> bool:
        return len(self._crowded) == _REPLIES_TO_COMPARE and not self._has_failed

    def observe(self, seconds: float, usage: Usage, was_alone: bool) -> None:
        read = max(0, usage.input_tokens - usage.cached_tokens)
        rate = seconds / (_START_TOKENS + usage.output_tokens + read / _READ_PER_TOKEN)
        if len(self._crowded) < _REPLIES_TO_COMPARE:
            if not was_alone and seconds > _SLOW_SECONDS:
                self._crowded.append(rate)
        elif was_alone and self.wants_one:
            self._alone.append(rate)
            if len(self._alone) >= _REPLIES_TO_COMPARE:
                self._has_failed = _middle(self._alone) > _LEAST_GAIN * _middle(self._crowded)


def _middle(rates: list[float]) -> float:
    return sorted(rates)[len(rates) // 2]  # importing `statistics` would slow every start
