"""The JSON Schema of the JSON report. Run this module to print it."""

from __future__ import annotations

from ..report.jsonfile import dumps
from ..report.model import FORMAT, Json, Report
from ..report.schema import record_schema, type_schema
from ..verdicts.capabilities import Capability
from ..verdicts.client_verdicts import ClientVerdict
from ..verdicts.scoring import STATUSES, Score


def report_schema() -> Json:
    definitions: Json = {}
    report = record_schema(Report, definitions)
    derived = {
        "complete": type_schema(bool, definitions),
        "summary": {
            "type": "object",
            "properties": dict.fromkeys(STATUSES, type_schema(int, definitions)),
        },
        "score": type_schema(Score, definitions),
        "capabilities": type_schema(dict[str, Capability], definitions),
        "not_offered": type_schema(tuple[str, ...], definitions),
        "clients": type_schema(dict[str, ClientVerdict], definitions),
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "llm-handshake report",
        "description": "Fields may be added within a format version; ignore those you do not know.",
        "type": "object",
        "required": ["format", *report["required"]],
        "properties": {"format": {"const": FORMAT}, **derived, **report["properties"]},
        "$defs": definitions,
    }


if __name__ == "__main__":
    print(dumps(report_schema()), end="")
