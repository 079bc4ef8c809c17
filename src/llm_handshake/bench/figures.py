"""The statistics of a bench, from its samples alone."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from .model import Sample

PERCENTILES = (50, 95, 99)


class Spread(NamedTuple):
    """One measure's distribution. The values are None when there are no observations."""

    observations: int
    min: float | None
    p50: float | None
    p95: float | None
    p99: float | None
    max: float | None
    too_few_for: tuple[str, ...]  # percentiles that the sample cannot tell from its maximum

    def at(self, percent: int) -> float | None:
        value: float | None = getattr(self, f"p{percent}")
        return value

    def judged(self, percent: int) -> float | None:
        """The percentile, if the sample is large enough to gate on it."""
        return None if f"p{percent}" in self.too_few_for else self.at(percent)


class Figures(NamedTuple):
    timed: int  # samples without an error; only these are in the latencies and speeds
    errors: dict[str, int]  # by kind
    latency: dict[str, Spread]  # by MEASURES
    tokens_per_second: float | None  # the median request's, over its total time
    overall_tokens_per_second: float | None  # all requests', from the first start to the last end
    peak_concurrency: int
    mean_concurrency: float


class Bin(NamedTuple):
    low: float
    high: float
    observations: int


def figures_of(samples: Sequence[Sample]) -> Figures:
    timed = [sample for sample in samples if not sample.error]
    errors = Counter(sample.error for sample in samples if sample.error)
    span_ms = max((sample.start_ms + sample.total_ms for sample in samples), default=0.0)
    busy_ms = sum(sample.total_ms for sample in samples)
    median_speed, overall_speed = _speeds(timed, span_ms)
    return Figures(
        timed=len(timed),
        errors=dict(errors.most_common()),
        latency={name: spread_of(values) for name, values in observations(samples).items()},
        tokens_per_second=median_speed,
        overall_tokens_per_second=overall_speed,
        peak_concurrency=_peak_concurrency(samples),
        mean_concurrency=round(_ratio(busy_ms, span_ms) or 0, 2),
    )


def _speeds(timed: Sequence[Sample], span_ms: float) -> tuple[float | None, float | None]:
    """Tokens a second: for the median request, and overall."""
    speeds = [_per_second(sample.output_tokens, sample.total_ms) for sample in timed]
    known = sorted(speed for speed in speeds if speed is not None)
    if not timed or len(known) < len(timed):
        return None, None  # a part of the usage would give a wrong speed
    tokens = sum(sample.output_tokens or 0 for sample in timed)
    return percentile(known, 50), _per_second(tokens, span_ms)


def observations(samples: Sequence[Sample]) -> dict[str, list[float]]:
    """The values of each of MEASURES, in rising order."""
    timed = [sample for sample in samples if not sample.error]
    first_tokens = [sample.first_token_ms for sample in timed if sample.first_token_ms is not None]
    return {
        "first_token_ms": sorted(first_tokens),
        "between_tokens_ms": sorted(gap for sample in timed for gap in sample.gaps_ms),
        "total_ms": sorted(sample.total_ms for sample in timed),
    }


def percentile(ordered: Sequence[float], percent: int) -> float:
    """By nearest rank: the least observed value that this share of the values does not exceed."""
    return ordered[math.ceil(len(ordered) * percent / 100) - 1]


def needed_for(percent: int) -> int:
    """The smallest sample with an observation above the percentile."""
    return math.ceil(100 / (100 - percent))


def spread_of(ordered: Sequence[float]) -> Spread:
    too_few = tuple(f"p{percent}" for percent in PERCENTILES if len(ordered) < needed_for(percent))
    if not ordered:
        return Spread(0, None, None, None, None, None, too_few)
    p50, p95, p99 = (percentile(ordered, percent) for percent in PERCENTILES)
    return Spread(len(ordered), ordered[0], p50, p95, p99, ordered[-1], too_few)


def histogram(ordered: Sequence[float], most: int) -> list[Bin]:
    """Up to `most` bins of one round width. A bin includes its low bound, not its high one."""
    if not ordered:
        return []
    # Whole numbers, so that rounding cannot move a value across the edge of a bin.
    tenths = [math.floor(round(value * 10, 3)) for value in ordered]
    round_widths = (step * 10**power for power in range(25) for step in (1, 2, 5))
    lowest, highest = tenths[0], tenths[-1]
    width = next(width for width in round_widths if highest // width - lowest // width < most)
    counts = Counter(value // width for value in tenths)
    return [
        Bin(n * width / 10, (n + 1) * width / 10, counts[n])
        for n in range(min(counts), max(counts) + 1)
    ]


def _per_second(tokens: int | None, ms: float) -> float | None:
    if tokens is None:
        return None
    speed = _ratio(tokens * 1000, ms)
    return None if speed is None else round(speed, 2)


def _ratio(amount: float, ms: float) -> float | None:
    return amount / ms if ms >= 0.01 else None  # times are kept to a hundredth


def _peak_concurrency(samples: Sequence[Sample]) -> int:
    starts = [(sample.start_ms, +1) for sample in samples]
    ends = [(round(sample.start_ms + sample.total_ms, 2), -1) for sample in samples]
    # An end sorts before a start at the same moment.
    in_flight = accumulate(change for _, change in sorted(starts + ends))
    return max(in_flight, default=0)
