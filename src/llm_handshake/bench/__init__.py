"""A small latency profile: measuring it, and judging, comparing and rendering the result.

Every report is asked `is_bench`, so this file imports almost nothing. The public names are
imported on first use: reading a saved bench must not load the engine.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, TypeGuard

from ..report.model import Report

if TYPE_CHECKING:
    from .comparison import Tolerance as Tolerance
    from .comparison import compare_benches as compare_benches
    from .gating import Thresholds as Thresholds
    from .model import BenchReport as BenchReport
    from .plan import build_bench_plan as build_bench_plan
    from .run import run_bench as run_bench
    from .run import run_bench_plan as run_bench_plan

FORMAT = "llm-handshake-bench/1"
# Each is a module of `bench.formats` with `render(report, verbose)`.
FORMATS = ("text", "json", "markdown", "html")

_MODULE_OF = {
    "BenchReport": "model",
    "Thresholds": "gating",
    "Tolerance": "comparison",
    "build_bench_plan": "plan",
    "compare_benches": "comparison",
    "run_bench": "run",
    "run_bench_plan": "run",
}


def is_bench(report: Report) -> TypeGuard[BenchReport]:
    return str(report.kind) == "bench"


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)
