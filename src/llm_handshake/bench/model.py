"""What a bench measured.

Every figure is derived from the samples, so a saved report can be judged again.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..report.model import Report

MEASURES = {
    "first_token_ms": "time to first token",
    "between_tokens_ms": "time between tokens",
    "total_ms": "total time",
}
DEFAULT_API = "chat"
NO_OUTPUT = "no_output"  # the kind of error for a valid stream that carried nothing to time


class Sample(NamedTuple):
    """One measured request."""

    start_ms: float  # from the start of the first
    total_ms: float
    first_token_ms: float | None = None
    gaps_ms: tuple[float, ...] = ()  # between the events that carried output
    output_tokens: int | None = None  # as reported
    error: str = ""  # the code of the finding that left no usable reply, or NO_OUTPUT


@dataclass(frozen=True)
class Workload:
    requests: int
    warmup: int
    extra_body_digest: str = ""  # tells two workloads apart without showing the body
    api: str = DEFAULT_API


@dataclass(frozen=True, kw_only=True)
class BenchReport(Report):
    """Its results are `warm-up` and `bench`. A finding's `runs` counts the samples with it."""

    kind: Literal["bench"] = "bench"  # type: ignore[assignment]
    workload: Workload
    samples: tuple[Sample, ...]
    warmup_errors: tuple[str, ...] = ()  # their kinds
    narrowed: bool = False  # pacing held requests back, to keep them within the deadline

    @property
    def repeat_unit(self) -> str:
        return "requests"
