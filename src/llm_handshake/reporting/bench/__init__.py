"""A bench report: its figures, gate, comparison and formats. Each is imported on use."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeGuard

from ...report.model import Report

if TYPE_CHECKING:
    from .model import BenchReport

FORMAT = "llm-handshake-bench/1"
# Each is a module of this package with `render(report, verbose)`.
FORMATS = ("text", "json", "markdown", "html")


def is_bench(report: Report) -> TypeGuard[BenchReport]:
    return str(report.kind) == "bench"
