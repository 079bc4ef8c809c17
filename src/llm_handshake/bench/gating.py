"""Whether a bench is good enough. A threshold that cannot be judged is not met."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..common.errors import InputError, check_range
from ..common.words import flag_of, listed
from .figures import PERCENTILES, Figures, figures_of, needed_for
from .model import MEASURES, BenchReport

_NARROWED = "pacing narrowed the concurrency"


class Thresholds(NamedTuple):
    max_first_token_ms: float | None = None
    max_between_tokens_ms: float | None = None
    max_total_ms: float | None = None
    percentile: int = 95
    min_tokens_per_second: float | None = None
    max_error_rate: float = 0.0  # percent
    strict: bool = False

    def check(self, requests: int) -> None:
        """Refuses, before anything is paid for, what no run of that many requests could meet."""
        self._check_values()
        needed = needed_for(self.percentile)
        for name in ("max_first_token_ms", "max_total_ms"):  # these have one observation a request
            if getattr(self, name) is not None and requests < needed:
                raise InputError(
                    f"{flag_of(name)} at p{self.percentile} needs --requests {needed} or more"
                )

    def unmet(self, report: BenchReport) -> list[str]:
        """Why the report fails the gate, each reason as a phrase. Empty when it passes."""
        self._check_values()
        figures = figures_of(report.samples)
        reasons = []
        if len(report.samples) < report.workload.requests:
            share = f"{len(report.samples)} of {report.workload.requests}"
            reasons.append(f"only {share} requests ran ({report.stopped})")
        elif not report.complete:
            reasons.append(f"the run is incomplete ({report.why_incomplete})")
        elif not figures.timed:
            reasons.append("no request could be timed")
        if report.samples:
            reasons += self._faults(report, figures)
        return [*reasons, *self._latencies(report, figures), *self._speed(report, figures)]

    def _check_values(self) -> None:
        if self.percentile not in PERCENTILES:
            raise InputError(f"--percentile must be one of {', '.join(map(str, PERCENTILES))}")
        for name in (*(f"max_{measure}" for measure in MEASURES), "min_tokens_per_second"):
            check_range(flag_of(name), getattr(self, name), 0, whole=False)
        check_range("--max-error-rate", self.max_error_rate, 0, 100, whole=False)

    def _faults(self, report: BenchReport, figures: Figures) -> Iterator[str]:
        findings = [finding for result in report.results for finding in result.findings]
        ignored = {finding.code for finding in findings if finding.ignored}
        errors = sum(count for kind, count in figures.errors.items() if kind not in ignored)
        if errors * 100 > self.max_error_rate * len(report.samples):
            allowed = f"--max-error-rate {self.max_error_rate:g}"
            share = f"{errors} of {len(report.samples)}"
            yield f"{share} requests were errors, more than {allowed} allows"
        # Errors count only towards the error rate.
        excused = {*ignored, *figures.errors}
        if self.max_error_rate:
            excused.update(report.warmup_errors)
        gated = ("fail", "warn") if self.strict else ("fail",)
        codes = [
            finding.code
            for finding in findings
            if finding.severity in gated and finding.code not in excused
        ]
        if codes:
            yield f"replies had {listed(list(dict.fromkeys(codes)))}"

    def _latencies(self, report: BenchReport, figures: Figures) -> Iterator[str]:
        for name, label in MEASURES.items():
            limit = getattr(self, f"max_{name}")
            if limit is None:
                continue
            spread = figures.latency[name]
            flag = flag_of(f"max_{name}")
            value = spread.judged(self.percentile)
            if value is None:
                needs = f"p{self.percentile} needs {needed_for(self.percentile)} observations"
                yield f"{flag} cannot be judged: {needs}, and there are {spread.observations}"
            elif value > limit:
                yield f"p{self.percentile} {label} is {value:g} ms, above {flag} {limit:g}"
            elif report.narrowed:
                yield f"{flag} cannot be judged: {_NARROWED}"

    def _speed(self, report: BenchReport, figures: Figures) -> Iterator[str]:
        least = self.min_tokens_per_second
        speed = figures.tokens_per_second
        if least is None:
            return
        flag = "--min-tokens-per-second"
        if speed is None:
            yield f"{flag} cannot be judged: the speed is unknown without every reply's usage"
        elif speed < least:
            yield f"the median request made {speed:g} tokens a second, below {flag} {least:g}"
        elif report.narrowed:
            yield f"{flag} cannot be judged: {_NARROWED}"
