"""Reading a saved JSON report, and writing the text of a JSON document."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from ..common.errors import InputError
from ..common.files import Path, read_file
from .codec import Mismatch, decode
from .completeness import stop_shown_by
from .model import Json, Report

MAX_REPORT_BYTES = 64 * 1024 * 1024


def dumps(document: Json) -> str:
    """ASCII only, so that no console or shell can garble it."""
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def read_json(path: Path) -> Any:
    """A JSON file in UTF-8, UTF-16 or UTF-32, with or without a BOM."""
    data = read_file(path, MAX_REPORT_BYTES)
    advice = "save a report with --format json"
    if not data:
        raise InputError(f"{path} is empty; {advice}")
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        problem = f"is not JSON ({error.msg}: {place}); {advice}"
    except UnicodeDecodeError as error:
        problem = f"is not valid {error.encoding.upper()} at byte {error.start}; save it as UTF-8"
    except InputError as error:
        problem = str(error)
    except (ValueError, RecursionError):
        problem = "is nested too deeply, or has a number with too many digits"
    raise InputError(f"{path} {problem}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    members: Json = {}
    for key, value in pairs:
        if key in members:
            raise InputError(f"has the key {key[:60]!r} twice in one object")
        members[key] = value
    return members


def decode_report(kind: type[Report], document: Json, source: str) -> Report:
    """The report in a parsed JSON file. `source` names the file in errors."""
    try:
        report = decode(kind, document)
    except Mismatch as mismatch:
        place = mismatch.place.lstrip(".") or "the report"
        raise InputError(f"{source}: {place} {mismatch.problem}") from None
    return _with_completeness(report, document)


def _with_completeness(report: Report, document: Json) -> Report:
    """Release 0.1.0 did not write "complete", so there the results must show it."""
    if not report.complete:
        return report
    if "complete" not in document:
        return replace(report, stopped=stop_shown_by(report))
    if document["complete"] is True:
        return report
    return replace(report, stopped='the report does not have "complete": true')
