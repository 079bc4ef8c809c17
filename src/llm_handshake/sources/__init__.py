"""Judges replies that were captured elsewhere. Nothing is sent."""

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
from ..config import Config
from ..config.endpoint import UNKNOWN_URL
from ..engine.cost import total
from ..engine.records import check_ignored, stamped
from ..report.completeness import nothing_reached
from ..report.model import Json, Report, Target, Totals
from ..wire.jsontext import dumps
from .capture import MAX_FILE_BYTES, Capture, SavedRequest, content_of
from .curl import read_curl
from .har import is_har, read_har
from .judging import Inspected, inspected
from .request import read_request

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
    """Judges a capture, given as its content or as a Path. Raises InputError if it cannot be read."""
    saved = None
    if request is not None:
        with _about("the request"):
            saved = read_request(
                dumps(request) if isinstance(request, dict) else content_of(_content(request))
            )
    config = settings(model=model, evidence=evidence, ignore=ignore)
    return _report([_Source(name, _content(capture), saved)], config, list(secrets))


def inspect_files(
    paths: Sequence[str], request_paths: Sequence[str], config: Config, secrets: list[str]
) -> Report:
    """One request goes with every file; several go with the files in order."""
    if len(request_paths) not in (0, 1, len(paths)):
        raise InputError(f"give one --request, or one for each of the {len(paths)} files")
    if [*paths, *request_paths].count("-") > 1:
        raise InputError("standard input (-) can be read only once")
    requests: list[SavedRequest | None] = []
    for path in request_paths:
        data = read_file(path, MAX_FILE_BYTES)
        with _about(f"--request {path}"):
            requests.append(read_request(content_of(data)))
    sources = (
        _Source(
            "stdin" if path == "-" else path,
            read_file(path, MAX_FILE_BYTES),
            request,
            _is_pipe(path),
        )
        for path, request in zip(paths, (requests or [None]) * len(paths), strict=False)
    )
    return _report(sources, config, secrets)


def settings(base_url: str = "", **options: object) -> Config:
    """The part of a Config that bears on saved replies. A base URL serves only to keep its path out of the report."""
    config = Config(base_url=UNKNOWN_URL, allow_http=True, **options)  # type: ignore[arg-type]
    check_ignored(config.ignore)
    with suppress(InputError):
        return replace(config, base_url=base_url)
    return config


def _content(given: bytes | str | os.PathLike[str]) -> bytes | str:
    return read_file(os.fspath(given), MAX_FILE_BYTES) if isinstance(given, os.PathLike) else given


def _is_pipe(path: str) -> bool:
    return path == "-" and stat.S_ISFIFO(os.fstat(0).st_mode)


@contextmanager
def _about(name: str) -> Iterator[None]:
    """The readers say what is wrong, and leave it to this to say with what."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name} {error}") from None


def _report(sources: Iterable[_Source], config: Config, secrets: list[str]) -> Report:
    every: list[Inspected] = []
    for source in sources:
        with _about(source.name):
            every += _inspected(source, config, secrets)
    if all(one.result.status == "skip" for one in every):
        raise InputError(f"cannot judge {every[0].result.probe}: {every[0].result.reason}")
    seen: Counter[str] = Counter()
    results = []
    for result, _, _ in every:  # reports are compared by name, so none may be there twice
        seen[result.probe] += 1
        results.append(
            replace(result, probe=f"{result.probe} ({n})")
            if (n := seen[result.probe]) > 1
            else result
        )
    server, model = (
        _agreed(texts) for texts in ({one.server for one in every}, {one.model for one in every})
    )
    target = Target(
        name=config.name,
        server_version=config.server_version,
        server_header=server,
        answered_model=model,
    )
    usage = total(record.usage for result in results for record in result.requests)
    report = Report(tuple(results), target, totals=Totals(usage=usage), kind="inspect")
    return stamped(replace(report, stopped=nothing_reached(results)))


def _agreed(texts: set[str]) -> str:
    texts.discard("")
    return texts.pop() if len(texts) == 1 else ""


def _inspected(source: _Source, config: Config, secrets: list[str]) -> list[Inspected]:
    found = []
    for capture in _captures(source):
        name = f"{source.name}#{capture.entry}" if capture.entry else source.name
        if one := inspected(name, capture, config, secrets):
            found.append(one)
    if not found:
        raise InputError(
            "has no call to chat, Responses, embeddings, rerank, completions or models among its entries"
        )
    return found


def _captures(source: _Source) -> Iterator[Capture]:
    if len(source.data) > MAX_FILE_BYTES:
        raise InputError(f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    data = content_of(source.data)
    if not data or data.isspace():
        raise InputError("is empty; if curl failed, 2>&1 keeps its message")
    for capture in read_har(data) if is_har(data) else read_curl(data, source.piped):
        yield capture._replace(request=_combined(capture.request, source.request))


def _combined(shown: SavedRequest | None, given: SavedRequest | None) -> SavedRequest | None:
    """What the capture shows of its request is what was sent; the request file supplies the rest."""
    if shown is None or given is None:
        return shown or given
    body = shown.body or (None if shown.method == "GET" else given.body)
    return shown._replace(headers={**(given.headers or {}), **(shown.headers or {})}, body=body)
