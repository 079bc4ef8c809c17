"""A message's first line and headers. https://www.rfc-editor.org/rfc/rfc9112#section-4

http.client is not used for this. It takes a 103 for the final reply, and it does not notice when
the connection closes in the middle of the headers.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from .connection import Connection
from .errors import TransportError

MAX_HEAD_BYTES = 64 * 1024
MAX_HEADERS = 256
MAX_INTERIM_REPLIES = 100

_STATUS_LINE = re.compile(r"HTTP/1\.([0-9]) +([1-9][0-9][0-9])(?:[ \t].*)?")
_REQUEST_LINE = re.compile(r"([!-~]+) ([!-~\x80-\xff]+) (HTTP/1\.[01])")
_HEADER_LINE = re.compile(r"([!-9;-~]+)[ \t]*:(.*)")


HeaderLines = list[tuple[str, str]]  # in order, with the names as they were written


class RequestHead(NamedTuple):
    method: str
    target: str
    version: str
    lines: HeaderLines
    headers: dict[str, str]  # as in Head

    def to_bytes(self) -> bytes:
        lines = "".join(f"{name}: {value}\r\n" for name, value in self.lines)
        return f"{self.method} {self.target} {self.version}\r\n{lines}\r\n".encode("latin-1")


class Head(NamedTuple):
    status: int
    headers: dict[str, str]  # names in lower case; the values of a repeated name joined by commas
    is_http_1_0: bool

    def tokens(self, name: str) -> list[str]:
        return tokens(self.headers, name)

    def keeps_alive(self) -> bool:
        """Whether the server says that the connection will stay open for two seconds or more."""
        options = self.tokens("connection")
        closes_soon = {"timeout=0", "timeout=1"}.intersection(self.tokens("keep-alive"))
        if "close" in options or closes_soon or self.status == 101:
            return False
        return not self.is_http_1_0 or "keep-alive" in options


def tokens(headers: dict[str, str], name: str) -> list[str]:
    """The items of a header that is a list, in lower case."""
    return headers.get(name, "").lower().replace(",", " ").split()


def read_request_head(connection: Connection) -> RequestHead:
    line = ""
    room = MAX_HEAD_BYTES
    while not line:  # some clients send a line break after a body
        line, room = _read_line(connection, room)
    request_line = _REQUEST_LINE.fullmatch(line)
    if not request_line:
        raise TransportError("not_http", "the request line is not that of HTTP/1.0 or HTTP/1.1")
    method, target, version = request_line.groups()
    lines = _read_header_lines(connection, room)
    return RequestHead(method, target, version, lines, _joined(lines))


def read_head(connection: Connection) -> Head:
    """The head of the final reply, after any 1xx ones. A 101 is final."""
    for _ in range(MAX_INTERIM_REPLIES + 1):
        head = _read_one_head(connection)
        if head.status >= 200 or head.status == 101:
            return head
    raise TransportError("not_http", f"more than {MAX_INTERIM_REPLIES} interim (1xx) replies")


def _read_one_head(connection: Connection) -> Head:
    # Checked as the bytes arrive: another protocol's greeting may never end in a line break.
    while not connection.unread.startswith(b"HTTP/"):
        if not b"HTTP/".startswith(connection.unread):
            raise TransportError("not_http", "the reply does not start with an HTTP status line")
        connection.buffer_more("reset")
    line, room = _read_line(connection, MAX_HEAD_BYTES)
    status_line = _STATUS_LINE.fullmatch(line)
    if not status_line:
        raise TransportError("not_http", "the status line is not that of HTTP/1.0 or HTTP/1.1")
    minor_version, status = status_line.groups()
    headers = _joined(_read_header_lines(connection, room))
    return Head(int(status), headers, is_http_1_0=minor_version == "0")


def add_header(headers: dict[str, str], name: str, value: str) -> None:
    """Stores the name in lower case, and joins the values of a repeated name with commas."""
    name = name.lower()
    if name in headers:
        headers[name] += f", {value}"
    else:
        headers[name] = value


def _joined(lines: HeaderLines) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name, value in lines:
        add_header(headers, name, value)
    return headers


def _read_header_lines(connection: Connection, room: int) -> HeaderLines:
    lines: HeaderLines = []
    for _ in range(MAX_HEADERS + 1):
        line, room = _read_line(connection, room)
        if not line:
            return lines
        if lines and line[0] in " \t":  # the obsolete way to continue a value
            name, value = lines.pop()
            lines.append((name, value + " " + line.strip(" \t")))
            continue
        header = _HEADER_LINE.fullmatch(line)
        if not header:
            raise TransportError("not_http", "a header line is not NAME: VALUE")
        lines.append((header[1], header[2].strip(" \t")))
    raise TransportError("not_http", f"more than {MAX_HEADERS} headers")


def _read_line(connection: Connection, room: int) -> tuple[str, int]:
    """One line without its ending, and the bytes of room left after it."""
    end = connection.unread.find(b"\n", 0, room)
    while end < 0:
        searched = len(connection.unread)
        if searched >= room:
            raise TransportError("not_http", f"more than {MAX_HEAD_BYTES // 1024} KiB of headers")
        connection.buffer_more("reset")
        end = connection.unread.find(b"\n", searched, room)
    line = connection.take(end + 1, "reset")
    return line.rstrip(b"\r\n").decode("latin-1"), room - len(line)
