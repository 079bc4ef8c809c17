"""What curl prints: with -i, with -v, or the body alone, and with its own messages mixed in by 2>&1."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..common.errors import InputError
from ..http.exchange import Failure, FailureKind
from ..http.head import MAX_HEADERS
from ..http.sse import looks_like_sse
from .capture import Capture, SavedRequest, add_header

_EOL = rb"(?:\r{0,2}\n|\r|\Z)"  # a conversion to CRLF may double the CR that a header already has
_STATUS = rb"HTTP/[0-3](?:\.[01])? +([0-9]{3})(?![0-9])[^\r\n]{0,200}" + _EOL
_FIRST_STATUS = re.compile(rb"(?<![^\r\n])" + _STATUS)
# A later reply starts wherever the last one stopped. JSON cannot hold this, as its strings have no line breaks.
_NEXT_STATUS = re.compile(
    rb'HTTP/[1-3](?:\.[01])? [0-9]{3}[^\r\n"]{0,60}\r{0,2}\n(?=[\w-]+: |\r?\n|HTTP/)'
)
_HEADER = re.compile(
    rb"([!#-9;-z|~]+)[ \t]*:([^\r\n]*)" + _EOL + rb"((?:[ \t]+\S[^\r\n]*" + _EOL + rb"){0,16})"
)
_BLANK = re.compile(rb"[ \t]*" + _EOL)

_REQUEST_LINE = re.compile(rb"^> ([A-Z]+) (\S+) HTTP/[\d.]+[ \r]*$", re.MULTILINE)
_VERBOSE_STATUS = re.compile(rb"^< HTTP/", re.MULTILINE)
_END_OF_HEAD = re.compile(rb"^<[ \r]*$\n?", re.MULTILINE)
_PREFIXED = re.compile(rb"^([<>])(?: ([^\n]*)|\r*)(?:\n|\Z)", re.MULTILINE)
# Standard error is not buffered and standard output is, so these can land in the middle of a line.
_REMARK = re.compile(
    rb'^\* [^\n]*\n?|\* [A-Za-z(][^\n"*]*(?:\n|\Z)|[{}] \[\d+ bytes data]\r*(?:\n|\Z)', re.MULTILINE
)
_METER_TITLE = re.compile(rb" {0,2}% Total {1,9}% Received[^\n]{0,80}\n[^\n]{0,80}Speed\r?\n")
_METER = rb"\r[ \d]{2}\d [ \d.kMGT]{35,50}(?: [-: \ddh]{8}){3} [ \d.kMGT]{5}"
_ERROR = re.compile(rb"curl: \((\d{1,2})\) ([^\n]{0,300})\n?")
_ERROR_LINE = re.compile(b"^" + _ERROR.pattern, re.MULTILINE)
_COLOUR = re.compile(rb"\x1b\[[\d;]{0,20}m")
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
_PREAMBLE = 256 * 1024  # a prompt, a command or TLS messages before the reply


def read_curl(data: bytes, piped: bool) -> Iterator[Capture]:
    data = _without_meter(data)
    if not is_bare(data) and _COLOUR.search(
        data[:4096].partition(b"\r\n\r\n")[0]
    ):  # a terminal's bold headers
        data = _COLOUR.sub(b"", data)
    if is_bare(data):
        data, error = _without_error(data)
        yield Capture(data, failure=_failure(error, answered=True))
        return
    verbose = _REQUEST_LINE.search(data, 0, _PREAMBLE) or _VERBOSE_STATUS.search(data, 0, _PREAMBLE)
    for request, text in _exchanges(data) if verbose else [(None, data)]:
        text, error = _without_error(text)
        replies = list(_replies(text, piped and not verbose))
        if not (replies or error):
            raise InputError(
                "is not output of curl -i or -v, an event stream, a JSON body or a HAR file"
            )
        *earlier, last = replies or [Capture(b"")]
        yield from earlier
        yield last._replace(
            request=request, failure=_failure(error, answered=last.status is not None)
        )


def is_bare(data: bytes) -> bool:
    """Whether the file starts with a body, and not with curl's lines."""
    start = data[:4096].lstrip()
    return bool(
        re.match(rb"\{(?! \[\d+ bytes)|\[\s*[{\]\"\d](?!\d*[\]:])|\x1f\x8b", start)
        or looks_like_sse(start)
    )


def _without_meter(data: bytes) -> bytes:
    if not _METER_TITLE.search(data, 0, _PREAMBLE):
        return data
    *pieces, rest = re.split(_METER, _METER_TITLE.sub(b"", data))
    return b"".join(pieces) + re.sub(rb"\A\r?\n", b"", rest)  # the last reading ends its line


def _without_error(data: bytes) -> tuple[bytes, re.Match[bytes] | None]:
    """curl's message is on the last line, or before any reply. Elsewhere it is something that a model wrote."""
    last = _ERROR.match(data, max(data.rfind(b"curl: ("), 0))
    if last and b'"' not in last[2] and not data[last.end() :].strip():
        return data[: last.start()], last
    first = None if is_bare(data) else _ERROR_LINE.search(data, 0, _PREAMBLE)
    if first and not _FIRST_STATUS.search(data, 0, first.start()):
        return data[first.end() :], first
    return data, None


def _failure(error: re.Match[bytes] | None, answered: bool) -> Failure | None:
    if error is None or error[1] == b"22":  # --fail, which only repeats the status
        return None
    number, said = int(error[1]), error[2].lower()
    kind = _FAILURES.get(number)
    if number in (8, 56) and (b"chunk" in said or b"content-length" in said):
        kind = "framing"
    elif number == 23 and b"encoding" in said:
        kind = "encoding"
    elif number == 56 and b"connect" in said and b"reset" not in said:
        kind = "proxy"
    elif number == 60 and b"subject name" in said:
        kind = "tls_hostname"
    elif kind == "reset" and answered:
        kind = "cut"
    if kind is None:
        raise InputError(
            f"is incomplete: curl stopped with error {number}, which says nothing about the server"
        )
    return Failure(kind, f"curl's error {number}")


def _exchanges(data: bytes) -> Iterator[tuple[SavedRequest | None, bytes]]:
    """Each request that -v shows, with its reply as -i would have printed it."""
    data = _REMARK.sub(b"", data)
    lines = list(_REQUEST_LINE.finditer(data))
    if not lines:
        yield None, _unprefixed(data)[1]
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        headers, text = _unprefixed(data[line.end() + 1 : following.start() if following else None])
        if following is None or not all(
            map(_is_passed, _replies(text, False))
        ):  # else a tunnel or a redirect
            yield SavedRequest(line[1].decode(), line[2].decode("latin-1"), headers), text


def _unprefixed(data: bytes) -> tuple[dict[str, str], bytes]:
    end = max((blank.end() for blank in _END_OF_HEAD.finditer(data)), default=len(data))
    lines = [(line[1], line[2] or b"") for line in _PREFIXED.finditer(data, 0, end)]
    sent, received = (
        b"".join(text + b"\n" for mark, text in lines if mark == side) for side in (b">", b"<")
    )
    rest = _PREFIXED.sub(b"", data[:end]) + data[end:]
    also_included = _FIRST_STATUS.match(rest)  # -i as well as -v
    return _headers(sent, 0)[0], rest if also_included else received + rest


def _replies(data: bytes, piped: bool) -> Iterator[Capture]:
    status = _FIRST_STATUS.search(data, 0, _PREAMBLE)
    while status:
        headers, start = _headers(data, status.end())
        following = _NEXT_STATUS.search(data, start)
        body = data[start : following.start() if following else None]
        # Straight from curl, the head has its CRLF; a tool that rewrites lines would not have left it so.
        exact = piped and status[0].endswith(b"\r\n") and b"\r" not in body[-2:]
        reply = Capture(body, int(status[1]) or None, headers, exact=exact)
        if following is None or not _is_passed(reply):
            yield reply
        status = following and re.compile(_STATUS).match(data, following.start())


def _is_passed(reply: Capture) -> bool:
    """Whether curl went on past it: an interim reply, a proxy's answer to CONNECT, or a redirect that it followed."""
    return not reply.body.strip() and (
        (reply.status or 0) // 100 in (1, 3) or reply.status in (200, 401, 407)
    )


def _headers(data: bytes, at: int) -> tuple[dict[str, str], int]:
    """The header lines from a position on, and where the body starts."""
    headers: dict[str, str] = {}
    for _ in range(MAX_HEADERS):
        line = _HEADER.match(data, at)
        if not line or line[1] in (b"data", b"event"):  # the blank line may have been lost
            break
        add_header(
            headers, line[1].decode(), " ".join((line[2] + line[3]).decode("latin-1").split())
        )
        at = line.end()
    if blank := _BLANK.match(data, at):
        return headers, blank.end()
    # With -v, no blank line follows an interim reply.
    if not is_bare(data[at : at + 4096]) and not data.startswith(b"HTTP/", at):
        number = data.count(b"\n", 0, at) + 1
        raise InputError(
            f"has neither NAME: VALUE nor a blank line at line {number}, or over {MAX_HEADERS} headers"
        )
    return headers, at
