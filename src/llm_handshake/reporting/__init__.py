"""Judging, comparing, saving and rendering reports. Knows nothing of how a report was made."""

from __future__ import annotations

from importlib import import_module
from os import PathLike
from types import ModuleType
from typing import TYPE_CHECKING

from ..common.errors import InputError, unknown
from ..report.model import Report
from . import bench
from .gating import gate
from .scoring import score

if TYPE_CHECKING:
    from .comparison import Comparison

__all__ = ["FORMATS", "compare", "gate", "load", "render", "save", "score"]

# Each is a module of this package with `render(report, verbose)`, imported on use.
FORMATS = ("text", "json", "markdown", "html", "junit")


def render(report: Report, format: str = "text", *, verbose: bool = False) -> str:
    """The report in one of FORMATS. Text comes without colour."""
    rendered: str = renderer(report, format).render(report, verbose)
    return rendered


def formats_of(report: Report) -> tuple[str, ...]:
    return bench.FORMATS if bench.is_bench(report) else FORMATS


def renderer(report: Report, format: str) -> ModuleType:
    if format not in (formats := formats_of(report)):
        raise unknown("format", format, formats, f"choose from {', '.join(formats)}")
    return import_module(f".{format}", bench.__name__ if bench.is_bench(report) else __name__)


def save(report: Report, path: str | PathLike[str], format: str = "json") -> None:
    """Writes a report atomically, readable by its owner only."""
    from ..common.files import write_file

    write_file(path, render(report, format))


def load(path: str | PathLike[str]) -> Report:
    """Reads a JSON report, or raises InputError with the place of the mistake."""
    from .json import read_json, report_from

    return report_from(read_json(path), str(path))


def compare(
    before: Report,
    after: Report,
    *,
    allow_target_change: bool = False,
    max_cost_increase: float | None = None,
) -> Comparison:
    """What changed; see `.regressed`. Raises InputError when the two cannot be compared."""
    from .comparison import check_comparable, differences

    check_comparable(before, after, allow_target_change)
    if bench.is_bench(before):
        raise InputError(
            "timings need a tolerance: compare bench reports with llm_handshake.bench.compare_benches"
        )
    return differences(before, after, max_cost_increase=max_cost_increase)
