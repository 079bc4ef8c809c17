"""What curl writes to standard error, which 2>&1 mixes into a reply: its meter and its errors."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..common.errors import InputError
from ..http.exchange import Failure, FailureKind

MAX_PREAMBLE = 256 * 1024  # a prompt, a command or TLS messages before the reply

_METER_TITLE = re.compile(rb" {0,2}% Total {1,9}% Received[^\n]{0,80}\n[^\n]{0,80}Speed\r?\n")
_METER = rb"\r[ \d]{2}\d [ \d.kMGT]{35,50}(?: [-: \ddh]{8}){3} [ \d.kMGT]{5}"
_ERROR = re.compile(rb"curl: \((\d{1,2})\) ([^\n]{0,300})\n?")
_ERROR_LINE = re.compile(b"^" + _ERROR.pattern, re.MULTILINE)

# By curl's exit code. https://curl.se/libcurl/c/libcurl-errors.html
_FAILURES: dict[int, FailureKind] = {
    1: "not_http",
    5: "proxy",
    6: "dns",
    7: "connect",
    8: "not_http",
    18: "cut",
    28: "timeout",
    35: "tls",
    52: "reset",
    56: "reset",
    60: "tls_untrusted",
    61: "encoding",
    92: "cut",
}
_HTTP_ERROR = 22  # from --fail, and it only repeats the status


class CurlError(NamedTuple):
    number: int
    message: bytes
    start: int  # where its line is in the capture
    end: int


def without_meter(data: bytes) -> bytes:
    if not _METER_TITLE.search(data, 0, MAX_PREAMBLE):
        return data
    *pieces, rest = re.split(_METER, _METER_TITLE.sub(b"", data))
    return b"".join(pieces) + re.sub(rb"\A\r?\n", b"", rest)  # the last reading ends its line


def error_at_end(data: bytes) -> CurlError | None:
    found = _ERROR.match(data, max(data.rfind(b"curl: ("), 0))
    if not found or data[found.end() :].strip():
        return None
    if b'"' in found[2]:
        return None  # it is inside JSON, so a model wrote it
    return _error(found)


def first_error_line(data: bytes) -> CurlError | None:
    found = _ERROR_LINE.search(data, 0, MAX_PREAMBLE)
    return _error(found) if found else None


def _error(found: re.Match[bytes]) -> CurlError:
    return CurlError(int(found[1]), found[2], found.start(), found.end())


def failure_of(error: CurlError | None, answered: bool) -> Failure | None:
    """`answered` says whether a reply had started to arrive."""
    if error is None or error.number == _HTTP_ERROR:
        return None
    kind = _failure_kind(error.number, error.message.lower())
    if kind is None:
        cause = f"curl stopped with error {error.number}"
        raise InputError(f"is incomplete: {cause}, which says nothing about the server")
    if kind == "reset" and answered:
        kind = "cut"
    return Failure(kind, f"curl's error {error.number}")


def _failure_kind(number: int, message: bytes) -> FailureKind | None:
    """Some numbers have several causes, and only the message tells them apart."""
    if number in (8, 56) and (b"chunk" in message or b"content-length" in message):
        return "framing"
    if number == 23 and b"encoding" in message:
        return "encoding"
    if number == 56 and b"connect" in message and b"reset" not in message:
        return "proxy"
    if number == 60 and b"subject name" in message:
        return "tls_hostname"
    return _FAILURES.get(number)
