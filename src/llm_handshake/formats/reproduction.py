"""What shows a finding again: its exchange, and the commands that repeat it."""

from __future__ import annotations

from ..report.model import (
    SAVED_REQUEST,
    YOUR_REQUEST,
    YOUR_TEXT,
    RequestRecord,
)
from ..verdicts.folding import Entry
from .wording import Row, filled

COMMAND_TITLES = {
    "curl": "Send the request",
    "compare": "Compare with this request",
    "rerun": "Run this probe alone",
}


def exchange(request: RequestRecord) -> list[Row]:
    """The request and the reply as HTTP messages; nothing without evidence."""
    evidence = request.evidence
    if not evidence:
        return []
    request_line = f"{request.method} {request.route}"
    status_line = "(no status)" if request.status is None else f"HTTP {request.status}"
    reply_label = "reply (shortened)" if evidence.truncated else "reply"
    return [
        ("request", _message(request_line, evidence.request_headers, evidence.request_body)),
        (reply_label, _message(status_line, evidence.headers, evidence.body)),
    ]


def _message(start: str, headers: dict[str, str], body: str) -> str:
    head = "\n".join([start, *(f"{name}: {value}" for name, value in headers.items())])
    return f"{head}\n\n{body}".rstrip("\n")


def commands(entry: Entry) -> list[Row]:
    """The commands that reproduce a finding, by their names in COMMAND_TITLES."""
    example = entry.example
    return filled(
        [
            ("curl", _curl(example.request)),
            ("compare", _curl(example.compared_with)),
            ("rerun", example.result.rerun),
        ]
    )


def titled_commands(entry: Entry) -> list[str]:
    """Each of `commands` under a shell comment that says what it is for."""
    return [f"# {COMMAND_TITLES[name]}\n{command}" for name, command in commands(entry)]


def _curl(request: RequestRecord | None) -> str:
    if request is None:
        return ""
    if not (request.curl and request.template):
        return request.curl
    comment = "Fill in the <placeholders> from the earlier reply."
    if any(mark in request.curl for mark in (YOUR_REQUEST, YOUR_TEXT, SAVED_REQUEST)):
        comment = "Your own text is left out: fill in the <placeholders>, or run with --evidence."
    return f"# {comment}\n{request.curl}"
