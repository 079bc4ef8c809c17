"""The JSON report: the model as it stands, after a few figures derived from it."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from ..common.errors import InputError
from ..common.files import Path, read_file
from ..report.codec import Mismatch, decode, encode
from ..report.completeness import stop_shown_by
from ..report.model import Json, Report
from . import bench
from .scoring import score, tally
from .verdicts import client_verdicts

FORMAT = "llm-handshake-report/1"
MAX_REPORT_BYTES = 64 * 1024 * 1024


def render(report: Report, verbose: bool = False) -> str:
    return dumps({"format": FORMAT, **derived(report), **encode(report)})


def derived(report: Report) -> Json:
    """Written for other programs. Only "complete" is read back."""
    return {
        "complete": report.complete,
        "summary": tally(report.results),
        "score": encode(score(report)),
        "clients": encode(client_verdicts(report)),
    }


def dumps(document: Json) -> str:
    """ASCII only, so that no console or shell can garble it."""
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def read_json(path: Path) -> Any:
    """A JSON file in UTF-8, UTF-16 or UTF-32, with or without a BOM."""
    data = read_file(path, MAX_REPORT_BYTES)
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        problem = (
            f"is not JSON ({error.msg}: line {error.lineno}, column {error.colno})"
            if data
            else "is empty"
        )
        raise InputError(f"{path} {problem}; save a report with --format json") from None
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not valid {error.encoding.upper()} at byte {error.start}; save it as UTF-8"
        ) from None
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    except (ValueError, RecursionError):
        raise InputError(
            f"{path} is nested too deeply, or has a number with too many digits"
        ) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"has the key {key[:60]!r} twice in one object")
        found[key] = value
    return found


def report_from(document: Any, source: str) -> Report:
    """The report in a parsed JSON file. `source` names the file in errors."""
    found = document.get("format") if isinstance(document, dict) else None
    if found not in (FORMAT, bench.FORMAT):
        has = f"its format is {found[:60]!r}" if isinstance(found, str) else 'it has no "format"'
        raise InputError(
            f"{source} is not a report that this version reads: {has}, and {FORMAT!r} is needed"
        )
    kind: type = Report
    if found == bench.FORMAT:
        from .bench.model import BenchReport

        kind = BenchReport
    try:
        report: Report = decode(kind, document)
        return _with_completeness(report, document)
    except Mismatch as mismatch:
        raise InputError(
            f"{source}: {mismatch.place.lstrip('.') or 'the report'} {mismatch.problem}"
        ) from None


def _with_completeness(report: Report, document: Json) -> Report:
    """Release 0.1.0 did not write "complete", so there the results must show it."""
    if not report.complete:
        return report
    if "complete" not in document:
        return replace(report, stopped=stop_shown_by(report))
    if document["complete"] is True:
        return report
    return replace(report, stopped='the report does not have "complete": true')
