"""Find out what an OpenAI-compatible endpoint will break, in which client, and how to fix it."""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False  # so that `--help` does not import typing
if TYPE_CHECKING:
    from .bench import run_bench as run_bench
    from .common.errors import InputError as InputError
    from .config import Config as Config
    from .engine.plan import build_plan as build_plan
    from .engine.run import run_checks as run_checks
    from .report.model import Finding as Finding
    from .report.model import Report as Report
    from .report.model import Result as Result
    from .sources import inspect_capture as inspect_capture
    from .sources.user_requests import read_requests as read_requests
    from .wire.text import compare_text as compare_text

__version__ = "0.1.0"

# Names load on first use, so that each command pays only for the modules it runs.
_MODULE_OF = {
    "Config": "config",
    "Finding": "report.model",
    "InputError": "common.errors",
    "Report": "report.model",
    "Result": "report.model",
    "build_plan": "engine.plan",
    "compare_text": "wire.text",
    "inspect_capture": "sources",
    "read_requests": "sources.user_requests",
    "run_bench": "bench",
    "run_checks": "engine.run",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)
