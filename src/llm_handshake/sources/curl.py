"""Reads what curl prints: the body alone, the output of -i, or the output of -v.

The progress meter and a terminal's colours are removed first. The output of -v is then split at
each request, and rewritten as -i would have printed it. Last, that text is split at each status
line. Replies that curl went past, such as a redirect that it followed, are left out.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..common.errors import InputError
from ..http.head import MAX_HEADERS, add_header
from ..http.sse import looks_like_sse
from .capture import Capture, SavedRequest
from .curl_messages import (
    MAX_PREAMBLE,
    CurlError,
    error_at_end,
    failure_of,
    first_error_line,
    without_meter,
)

_EOL = rb"(?:\r{0,2}\n|\r|\Z)"  # a conversion to CRLF may double the CR that a header already has
_STATUS = rb"HTTP/[0-3](?:\.[01])? +([0-9]{3})(?![0-9])[^\r\n]{0,200}" + _EOL
_FIRST_STATUS = re.compile(rb"(?<![^\r\n])" + _STATUS)
_STATUS_WITH_MARGINS = re.compile(
    rb"^(?P<left>[ \t>|]{0,40})(?:< )?HTTP/[0-3][.01]{0,2} [0-9]{3}(?: ?[\w-]){0,60}"
    rb"(?P<right>\r?[ \t]{2})?",
    re.MULTILINE,
)
_STATUS_LINE = re.compile(_STATUS)
# A later reply starts wherever the last one stopped, even in the middle of a line.
# This cannot match inside JSON, whose strings have no line breaks.
_NEXT_STATUS = re.compile(
    rb'HTTP/[1-3](?:\.[01])? [0-9]{3}[^\r\n"]{0,60}\r{0,2}\n(?=[\w-]+: |\r?\n|HTTP/)'
)
_HEADER = re.compile(
    rb"([!#-9;-z|~]+)[ \t]*:([^\r\n]*)" + _EOL + rb"((?:[ \t]+\S[^\r\n]*" + _EOL + rb"){0,16})"
)
_DOTS = re.compile(rb"[\[(]?\.\.\.[\])]?" + _EOL)  # in the place of some headers
_BLANK = re.compile(rb"[ \t]*" + _EOL)

_REQUEST_LINE = re.compile(rb"^> ([A-Z]+) (\S+) HTTP/[\d.]+[ \r]*$", re.MULTILINE)
_VERBOSE_STATUS = re.compile(rb"^< HTTP/", re.MULTILINE)
_END_OF_HEAD = re.compile(rb"^<[ \r]*$\n?", re.MULTILINE)
_PREFIXED = re.compile(rb"^([<>])(?: ([^\n]*)|\r*)(?:\n|\Z)", re.MULTILINE)
# The notes of -v. curl buffers the body and not these, so they can land in the middle of a line.
_REMARK = re.compile(
    rb'^\* [^\n]*\n?|\* [A-Za-z(][^\n"*]*(?:\n|\Z)|[{}] \[\d+ bytes data]\r*(?:\n|\Z)', re.MULTILINE
)
_FINISHED = re.compile(rb"\* Connection #\d+ to host \S+ left intact\s*\Z")
_COLOUR = re.compile(rb"\x1b\[[\d;]{0,20}m")
# An object that is not curl's "{ [5 bytes data]", an array that is not a prompt's "[12:", or gzip.
_START_OF_BODY = re.compile(rb"\{(?! \[\d+ bytes)|\[\s*[{\]\"\d](?!\d*[\]:])|\x1f\x8b")


def read_curl(data: bytes, piped: bool) -> Iterator[Capture]:
    """`piped` says that the bytes came through a pipe, so that no editor has changed them."""
    data = _without_colours(without_meter(data))
    if not is_bare(data):
        data = _without_margins(data)
    if is_bare(data):
        body, error = _without_error(data)
        yield Capture(body, failure=failure_of(error, answered=True))
    elif _is_verbose(data):
        has_finished = bool(_FINISHED.search(data[-200:]))
        for request, text in _verbose_exchanges(data):
            for capture in _captures(text, request, piped=False):
                yield capture._replace(whole=capture.may_be_whole and has_finished)
    else:
        yield from _captures(data, None, piped)


def is_bare(data: bytes) -> bool:
    """Whether the file starts with a body, and not with curl's lines."""
    start = data[:4096].lstrip()
    return bool(_START_OF_BODY.match(start) or looks_like_sse(start))


def _is_verbose(data: bytes) -> bool:
    return any(line.search(data, 0, MAX_PREAMBLE) for line in (_REQUEST_LINE, _VERBOSE_STATUS))


def _without_colours(data: bytes) -> bytes:
    """On a terminal, curl prints the names of headers in bold."""
    head = data[:4096].partition(b"\r\n\r\n")[0]
    if not is_bare(data) and _COLOUR.search(head):
        return _COLOUR.sub(b"", data)
    return data


def _without_margins(data: bytes) -> bytes:
    """Removes the indent, quote marks or padding that a copy has added to the head's lines."""
    status = _STATUS_WITH_MARGINS.search(data, 0, MAX_PREAMBLE)
    if not status or not (status["left"] or status["right"]):
        return data
    margin = status["left"]
    lines = (line.removeprefix(margin).rstrip() for line in data.split(b"\n"))
    return b"\n".join(b"" if line == margin.rstrip() else line for line in lines)


def _without_error(data: bytes) -> tuple[bytes, CurlError | None]:
    """curl's error is on the last line, or before any reply. Elsewhere a model wrote it."""
    error = error_at_end(data)
    if error:
        return data[: error.start], error
    if is_bare(data):
        return data, None
    error = first_error_line(data)
    if error and not _FIRST_STATUS.search(data, 0, error.start):
        return data[error.end :], error
    return data, None


def _captures(text: bytes, request: SavedRequest | None, piped: bool) -> Iterator[Capture]:
    """The replies in the output of -i. The request and any error belong to the last one."""
    text, error = _without_error(text)
    replies = list(_replies(text, piped))
    if not replies:
        # Text without a status line may still hold a reply, unless curl failed.
        replies = [Capture(b"" if error else text)]
    *earlier, last = replies
    yield from earlier
    failure = failure_of(error, answered=last.status is not None)
    yield last._replace(request=request, failure=failure)


def _verbose_exchanges(data: bytes) -> Iterator[tuple[SavedRequest | None, bytes]]:
    """Each request that -v shows, with its reply as -i would have printed it."""
    data = _REMARK.sub(b"", data)
    lines = list(_REQUEST_LINE.finditer(data))
    if not lines:
        _, text = _split_verbose(data)
        yield None, text
        return
    ends = [line.start() for line in lines[1:]] + [len(data)]
    for line, end in zip(lines, ends, strict=True):
        headers, text = _split_verbose(data[line.end() + 1 : end])
        if line is not lines[-1] and all(map(_is_intermediate, _replies(text, piped=False))):
            continue  # a tunnel or a redirect
        yield SavedRequest(line[1].decode(), line[2].decode("latin-1"), headers), text


def _split_verbose(data: bytes) -> tuple[dict[str, str], bytes]:
    """The request's headers, from the lines marked ">", and the reply without its "<" marks."""
    head_end = max((blank.end() for blank in _END_OF_HEAD.finditer(data)), default=len(data))
    marked = {b">": bytearray(), b"<": bytearray()}
    for line in _PREFIXED.finditer(data, 0, head_end):
        marked[line[1]] += (line[2] or b"") + b"\n"
    request_headers, _ = _headers(bytes(marked[b">"]), 0)
    unmarked = _PREFIXED.sub(b"", data[:head_end]) + data[head_end:]
    if _FIRST_STATUS.match(unmarked):  # curl ran with -i as well, so the head is there twice
        return request_headers, unmarked
    return request_headers, bytes(marked[b"<"]) + unmarked


def _replies(data: bytes, piped: bool) -> Iterator[Capture]:
    status = _FIRST_STATUS.search(data, 0, MAX_PREAMBLE)
    while status:
        headers, start = _headers(data, status.end())
        following = _NEXT_STATUS.search(data, start)
        end = following.start() if following else len(data)
        reply = _reply(status, headers, data[start:end], piped)
        if following is None or not _is_intermediate(reply):
            yield reply
        status = _STATUS_LINE.match(data, end)


def _reply(
    status_line: re.Match[bytes], headers: dict[str, str], body: bytes, piped: bool
) -> Capture:
    # curl ends a status line with CRLF. A tool that rewrites line endings would have removed
    # that CR, or added one to the body.
    verbatim = status_line[0].endswith(b"\r\n") and not status_line[0].endswith(b"\r\r\n")
    exact = piped and verbatim and b"\r" not in body[-2:]
    may_be_whole = verbatim and (exact or body.endswith(b"\n\n"))
    status = int(status_line[1]) or None
    return Capture(body, status, headers, exact=exact, verbatim=verbatim, may_be_whole=may_be_whole)


def _is_intermediate(reply: Capture) -> bool:
    """Whether it looks like a 1xx reply, a redirect, or a proxy's answer to CONNECT."""
    if reply.body.strip() or reply.status is None:
        return False
    return reply.status // 100 in (1, 3) or reply.status in (200, 401, 407)


def _headers(data: bytes, position: int) -> tuple[dict[str, str], int]:
    """The headers that start at this position, and where the body starts."""
    headers: dict[str, str] = {}
    for _ in range(MAX_HEADERS):
        dots = _DOTS.match(data, position)
        if dots:
            position = dots.end()
        line = _HEADER.match(data, position)
        if not line or line[1] in (b"data", b"event"):  # the blank line may have been lost
            break
        name, value, continuation = line.groups()
        words = (value + continuation).decode("latin-1").split()
        add_header(headers, name.decode(), " ".join(words))
        position = line.end()
    blank = _BLANK.match(data, position)
    if blank:
        return headers, blank.end()
    # With -v, no blank line follows an interim reply.
    if is_bare(data[position : position + 4096]) or data.startswith(b"HTTP/", position):
        return headers, position
    number = data.count(b"\n", 0, position) + 1
    raise InputError(
        f"has neither NAME: VALUE nor a blank line at line {number}, or over {MAX_HEADERS} headers"
    )
