"""How close `bench` comes to the delays that the mock was given."""

from __future__ import annotations

import json
from collections.abc import Iterator

from harness import Lab, MockServer, Row, aimed_at, run

_DELAY_MS, _TOKEN_MS, _TOKENS = 100, 10, 32
_TRUTH_MS = {
    "first_token_ms": ("time to first token", _DELAY_MS + _TOKEN_MS),
    "between_tokens_ms": ("time between tokens", _TOKEN_MS),
    "total_ms": ("total time", _DELAY_MS + _TOKEN_MS * _TOKENS),
}


def accuracy(lab: Lab) -> Iterator[Row]:
    with MockServer(delay=_DELAY_MS / 1000, token_delay=_TOKEN_MS / 1000) as mock:
        limit = ["--max-output-tokens", str(_TOKENS)]
        output = run(
            [*lab.zipapp, "bench", *aimed_at(mock.base_url), *limit, "--format", "json"]
        ).output
    figures = json.loads(output)["figures"]
    lab.notes.append(
        f"`bench` ran once: {_DELAY_MS} ms before each reply, "
        f"then {_TOKENS} tokens {_TOKEN_MS} ms apart."
    )
    for name, (label, truth) in _TRUTH_MS.items():
        p50, p95 = (figures["latency"][name][percentile] for percentile in ("p50", "p95"))
        met = all(abs(value - truth) <= max(0.05 * truth, 2) for value in (p50, p95))
        yield Row(
            f"`bench`: {label}",
            f"within 5% or 2 ms of {truth} ms",
            f"p50 {p50:.1f} ms, p95 {p95:.1f} ms",
            met,
        )
    speed, true_speed = figures["tokens_per_second"], _TOKENS * 1000 / _TRUTH_MS["total_ms"][1]
    met = abs(speed - true_speed) <= 0.05 * true_speed
    yield Row(
        "`bench`: output tokens a second", f"within 5% of {true_speed:.1f}", f"{speed:.1f}", met
    )
