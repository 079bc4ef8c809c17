"""The public API for reports: load, save, render, compare, score and gate them.

A report comes from a check or from a bench. This module chooses the code for each kind.
Every run imports it. To start quickly, it imports some modules only when they are used.
"""

from __future__ import annotations

from importlib import import_module
from os import PathLike
from types import ModuleType
from typing import TYPE_CHECKING, Any

from . import bench
from .common.errors import InputError, unknown
from .common.files import write_file
from .report.model import FORMAT, Json, Report
from .verdicts.gating import gate
from .verdicts.scoring import score

if TYPE_CHECKING:
    from .verdicts.comparison import Comparison

__all__ = ["FORMATS", "compare", "gate", "load", "render", "save", "score"]

# Each is a module of `formats` with `render(report, verbose)`.
FORMATS = ("text", "json", "markdown", "html", "junit")


def render(report: Report, format: str = "text", *, verbose: bool = False) -> str:
    """The report in one of FORMATS. Text comes without colour."""
    rendered: str = renderer(report, format).render(report, verbose)
    return rendered


def formats_of(report: Report) -> tuple[str, ...]:
    if bench.is_bench(report):
        return bench.FORMATS
    return FORMATS


def renderer(report: Report, format: str) -> ModuleType:
    formats = formats_of(report)
    if format not in formats:
        raise unknown("format", format, formats, f"choose from {', '.join(formats)}")
    if bench.is_bench(report):
        return import_module(f".bench.formats.{format}", __package__)
    return import_module(f".formats.{format}", __package__)


def save(report: Report, path: str | PathLike[str], format: str = "json") -> None:
    """Writes a report atomically, readable by its owner only."""
    write_file(path, render(report, format))


def load(path: str | PathLike[str]) -> Report:
    """Reads a JSON report, or raises InputError with the place of the mistake."""
    from .report.jsonfile import read_json

    return report_from(read_json(path), str(path))


def report_from(document: Any, source: str) -> Report:
    """The report in a parsed JSON file. `source` names the file in errors."""
    from .report.jsonfile import decode_report

    format = None
    if isinstance(document, dict):
        format = document.get("format")
    if format == FORMAT:
        return _with_capabilities(decode_report(Report, document, source), document)
    if format == bench.FORMAT:
        return decode_report(bench.BenchReport, document, source)
    problem = 'it has no "format"'
    if isinstance(format, str):
        problem = f"its format is {format[:60]!r}"
    raise InputError(
        f"{source} is not a report that this version reads: {problem}, and {FORMAT!r} is needed"
    )


def _with_capabilities(report: Report, document: Json) -> Report:
    """Release 0.1.0 did not save what each probe exercises."""
    if report.kind != "check" or any("exercises" in result for result in document["results"]):
        return report
    from .catalogue.older_reports import with_capabilities

    return with_capabilities(report)


def compare(
    before: Report,
    after: Report,
    *,
    allow_target_change: bool = False,
    max_cost_increase: float | None = None,
) -> Comparison:
    """What changed; see `.regressed`. Raises InputError when the two cannot be compared."""
    from .verdicts.comparison import check_comparable, differences

    check_comparable(before, after, allow_target_change)
    if bench.is_bench(before):
        raise InputError(
            "timings need a tolerance: "
            "compare bench reports with llm_handshake.bench.compare_benches"
        )
    return differences(before, after, max_cost_increase=max_cost_increase)
