"""One request and what came back, whether from a socket or a saved capture."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

FailureKind = Literal[
    "dns",
    "connect",  # refused or unreachable
    "proxy",  # the proxy could not be reached, or refused the tunnel
    "tls_untrusted",
    "tls_hostname",
    "tls",  # any other handshake or record failure, such as https to a plain port
    "timeout",
    "reset",  # closed or reset before the headers were complete
    "not_http",  # a status line or headers that cannot be read, or are past the limits
    "cut",  # closed or reset before the body was complete
    "framing",  # a chunk size, chunk ending or Content-Length that cannot be read
    "encoding",  # the body is not in its Content-Encoding
    "too_large",  # past max_response_bytes, or another stated limit
]
Flaw = Literal["unterminated", "stray_line", "stray_json"]  # of an event stream's syntax


class Failure(NamedTuple):
    kind: FailureKind
    detail: str = ""  # our own words or the operating system's, never the server's


class Event(NamedTuple):
    """One block of a server-sent event stream, other than one of comments alone."""

    data: bytes | None  # None when the block has no data field, as a lone `retry:`
    name: str = ""  # the `event:` field
    at: float = 0.0  # seconds from the start of the request to its arrival


class Stall(NamedTuple):
    """A time in which our own process did not run, in seconds."""

    start: float
    end: float


def _never(event: Event) -> bool:
    return False


class Request(NamedTuple):
    method: str
    route: str  # below the base URL, percent-encoded: "/chat/completions"
    body: bytes | None = None
    # Its own headers. The client adds the key and the configured headers.
    headers: tuple[tuple[str, str], ...] = ()
    key: str | None = None  # sent in place of the configured key
    hang_up_after: int | None = None  # close the connection once this many events have arrived
    watch_close: bool = False  # after the reply, wait briefly to see if the server closes
    status_only: bool = False  # keep neither the body nor the headers
    # Ask for an upgrade. After a 101, the body is the first message.
    websocket: bool = False
    # The API supplies the rest. The user's options win over its headers.
    ends_stream: Callable[[Event], bool] = _never
    key_headers: tuple[str, ...] = ("Authorization",)
    api_headers: tuple[tuple[str, str], ...] = ()


@dataclass
class Exchange:
    request: Request | None  # None for a capture saved without its request
    status: int | None = None  # None when there was no reply, or a capture has no status line
    headers: dict[str, str] | None = None  # names in lower case; None when unknown
    body: bytes = b""  # without its Content-Encoding; empty for an event stream
    # These three are for a body that is an event stream, whatever its Content-Type says.
    events: list[Event] | None = None
    stream_bytes: bytes = b""  # what the events were read from, with comments and line endings
    stream_flaws: list[Flaw] = field(default_factory=list)
    failure: Failure | None = None  # whatever arrived before it is kept above
    hung_up: bool = False  # we closed it, as the request said
    left_open: bool = False  # the stream had ended, and the connection did not
    closed_unannounced: bool = False  # it closed right after a reply with a Keep-Alive header
    duration: float | None = None  # seconds; None for a capture
    stalls: tuple[Stall, ...] = ()  # counted from the start of the request
