"""Judges replies that were captured elsewhere. Nothing is sent.

A file goes through these steps:

1. har.py or curl.py splits it into captures. A capture is one saved reply, with its request.
2. pastes.py undoes what a terminal, a logger or an editor did to each capture's body.
3. judging.py finds the API and applies its rules. fragments.py then drops the findings that may
   come only from what the capture lacks.

The message of a reader's InputError has no subject, as in "is empty". This module puts the file's
name in front.
"""

from __future__ import annotations

import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from ..common.errors import InputError
from ..common.files import read_file
from ..common.redact import Redactor, printable
from ..config import Config
from ..config.endpoint import UNKNOWN_URL
from ..engine.cost import total
from ..engine.records import check_ignored, stamped
from ..report.completeness import nothing_reached
from ..report.model import Json, Report, Result, Target, Totals
from ..wire.jsontext import dumps
from .advice import Faults
from .capture import MAX_FILE_BYTES, Capture, SavedRequest, content_of
from .curl import read_curl
from .har import is_har, read_har
from .judging import Inspected, inspected, is_call, shared_name
from .pastes import replies_in
from .request import read_request
from .secrets import secrets_around

__all__ = ["inspect_capture", "inspect_files", "settings"]


class _Source(NamedTuple):
    name: str
    data: bytes | str
    request: SavedRequest | None
    piped: bool = False


def inspect_capture(
    capture: bytes | str | os.PathLike[str],
    request: bytes | str | os.PathLike[str] | Json | None = None,
    *,
    name: str = "capture",
    model: str | None = None,
    evidence: bool = False,
    ignore: Sequence[str] = (),
    secrets: Iterable[str] = (),
) -> Report:
    """Judges a capture, given as its content or a Path. Raises InputError if it is unreadable."""
    saved = None
    if request is not None:
        with _about("the request"):
            saved = _saved_request(request)
    config = settings(model=model, evidence=evidence, ignore=ignore)
    return _report([_Source(name, _content(capture), saved)], config, list(secrets), list)


def inspect_files(
    paths: Sequence[str],
    request_paths: Sequence[str],
    config: Config,
    secrets: list[str],
    faults: Faults = list,
) -> Report:
    """One request goes with every file; several go with the files in order."""
    if len(request_paths) not in (0, 1, len(paths)):
        raise InputError(f"give one --request, or one for each of the {len(paths)} files")
    if [*paths, *request_paths].count("-") > 1:
        raise InputError("standard input (-) can be read only once")
    requests: list[SavedRequest | None] = [_request_file(path) for path in request_paths] or [None]
    if len(requests) == 1:
        requests *= len(paths)
    sources = map(_source_file, paths, requests)  # only one file is in memory at a time
    return _report(sources, config, secrets, faults)


def settings(base_url: str = "", **options: object) -> Config:
    """The part of a Config that matters for saved replies.

    The base URL is used only to keep its path out of the report.
    """
    config = Config(base_url=UNKNOWN_URL, allow_http=True, **options)  # type: ignore[arg-type]
    check_ignored(config.ignore)
    with suppress(InputError):
        return replace(config, base_url=base_url)
    return config


def _content(given: bytes | str | os.PathLike[str]) -> bytes | str:
    if isinstance(given, os.PathLike):
        return read_file(os.fspath(given), MAX_FILE_BYTES)
    return given


def _saved_request(given: bytes | str | os.PathLike[str] | Json) -> SavedRequest:
    if isinstance(given, dict):
        return read_request(dumps(given))
    return read_request(content_of(_content(given)))


def _request_file(path: str) -> SavedRequest:
    data = read_file(path, MAX_FILE_BYTES)
    with _about(f"--request {path}"):
        return _saved_request(data)


def _source_file(path: str, request: SavedRequest | None) -> _Source:
    data = read_file(path, MAX_FILE_BYTES)
    if path != "-":
        return _Source(path, data, request)
    return _Source("stdin", data, request, piped=stat.S_ISFIFO(os.fstat(0).st_mode))


@contextmanager
def _about(name: str) -> Iterator[None]:
    """Puts the file's name in front of a reader's error message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name} {error}") from None


def _report(
    sources: Iterable[_Source], config: Config, secrets: list[str], faults: Faults
) -> Report:
    replies = _inspect_all(sources, config, secrets, faults)
    results = _with_unique_names(one.result for one in replies)
    target = Target(
        name=config.name,
        server_version=config.server_version,
        server_header=shared_name(one.server for one in replies),
        answered_model=shared_name(one.model for one in replies),
    )
    usage = total(record.usage for result in results for record in result.requests)
    report = Report(tuple(results), target, totals=Totals(usage=usage), kind="inspect")
    remarks = tuple(remark for one in replies for remark in one.remarks)
    command = next((one.next_command for one in replies if one.next_command), "")
    stopped = nothing_reached(results)
    return stamped(replace(report, remarks=remarks, next_command=command, stopped=stopped))


def _inspect_all(
    sources: Iterable[_Source], config: Config, secrets: list[str], faults: Faults
) -> list[Inspected]:
    """A file that cannot be read is skipped. It is an error only if nothing else was judged."""
    replies: list[Inspected] = []
    problems = []
    for source in sources:
        try:
            replies += _inspect_source(source, config, secrets, faults)
        except InputError as error:
            problems.append(f"{source.name} {error}")
            replies.append(_skipped(source.name, error, secrets))
    if any(one.result.status != "skip" for one in replies):
        return replies
    if problems:
        raise InputError(problems[0])
    first = replies[0].result
    raise InputError(f"cannot judge {first.probe}: {first.reason}")


def _skipped(name: str, error: InputError, secrets: list[str]) -> Inspected:
    shown = printable(Redactor(secrets)(name))
    return Inspected(Result(shown, "skip", reason=f"it {error}"))


def _with_unique_names(results: Iterable[Result]) -> list[Result]:
    """Reports are compared by the names of their results, so a repeated name gets a number."""
    seen: Counter[str] = Counter()
    renamed = []
    for result in results:
        name = result.probe
        seen[name] += 1
        if seen[name] > 1:
            name = f"{name} ({seen[name]})"
        renamed.append(replace(result, probe=name))
    return renamed


def _inspect_source(
    source: _Source, config: Config, secrets: list[str], faults: Faults
) -> list[Inspected]:
    found = []
    for capture in filter(is_call, _captures(source)):
        name = f"{source.name}#{capture.entry}" if capture.entry else source.name
        hidden = [*secrets, *capture.secrets]
        try:
            replies = [capture] if capture.missing else replies_in(capture)
            found += [inspected(name, reply, config, hidden, faults) for reply in replies]
        except InputError as error:
            if not capture.entry:
                raise
            found.append(_skipped(name, error, hidden))
    if not found:
        raise InputError(
            "has no call to chat, Responses, Messages, embeddings, rerank, completions or models "
            "among its entries"
        )
    return found


def _captures(source: _Source) -> Iterator[Capture]:
    if len(source.data) > MAX_FILE_BYTES:
        raise InputError(f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    data = content_of(source.data)
    if not data or data.isspace():
        raise InputError("is empty; if curl failed, 2>&1 keeps its message")
    if is_har(data):
        captures = read_har(data)
        secrets = []
    else:
        captures = read_curl(data, source.piped)
        secrets = secrets_around(data)
    for capture in captures:
        request = _combined(capture.request, source.request)
        # This is how our own commands pipe curl in. There, Ctrl-C would end us too.
        is_from_running_curl = capture.exact and source.piped and source.request is not None
        whole = capture.whole or is_from_running_curl
        yield capture._replace(request=request, secrets=tuple(secrets), whole=whole)


def _combined(shown: SavedRequest | None, given: SavedRequest | None) -> SavedRequest | None:
    """The capture shows what was really sent. The request file supplies only what it lacks."""
    if shown is None or given is None:
        return shown or given
    headers = (given.headers or {}) | (shown.headers or {})
    body = shown.body or None
    if body is None and shown.method != "GET":
        body = given.body
    return shown._replace(headers=headers, body=body)
