"""A saved reply and its request, as every reader of a file returns them."""

from __future__ import annotations

import json
import re
from codecs import BOM_UTF8
from typing import Literal, NamedTuple

from ..common.errors import InputError
from ..http.exchange import Failure

MAX_FILE_BYTES = 64 * 1024 * 1024
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
WATCH_COMMAND = "llm-handshake watch --base-url URL -- COMMAND"

# What the text of a reply no longer shows.
Loss = Literal[
    "end",  # it stops inside an event, or says that there was more
    "events",  # some were left out or shortened
    "notes",  # someone wrote between its events, perhaps in the place of some
    "framing",  # its events were picked out of other text
    "fields",  # its events had no `data:` before them
    "members",  # its objects are so bare that someone may have shortened them
    "nulls",  # an SDK has put null for each absent member
    "wrapper",  # it was inside another object
    "body",  # an error's body is cut or changed
    "object",  # an error is there only as a status and a message
]


class SavedRequest(NamedTuple):
    """Each part is None, or empty, where the file does not show it."""

    method: str = ""
    url: str = ""  # the whole URL, or only its path and query
    headers: dict[str, str] | None = None  # names in lower case
    body: bytes | None = None


class Capture(NamedTuple):
    """One reply as it was saved."""

    body: bytes
    status: int | None = None
    headers: dict[str, str] | None = None  # names in lower case
    request: SavedRequest | None = None
    failure: Failure | None = None  # as curl reported it
    exact: bool = False  # no editor or shell can have changed its last line break
    verbatim: bool = False  # no terminal or editor has changed the inside of its body
    whole: bool = False  # a stream that ends between two events was ended by the server
    may_be_whole: bool = False  # it ends as the server would end it, but so does Ctrl-C
    losses: frozenset[Loss] = frozenset()
    secrets: tuple[str, ...] = ()  # from the text around it
    entry: int | None = None  # its number in a HAR file, from 1; None in any other file
    missing: str = ""  # why there is nothing to judge


def content_of(saved: bytes | str) -> bytes:
    """The bytes in UTF-8, without the Markdown fence that a copy from a bug report may have."""
    data = _as_utf8(saved)
    fence = re.match(rb"\s*(```+)\w*[ \r]*\n", data)
    if not fence:
        return data
    return data[fence.end() :].rstrip().removesuffix(fence[1])


def _as_utf8(data: bytes | str) -> bytes:
    """Drops a byte order mark. UTF-8 is not checked, since damage in it may be the server's."""
    if isinstance(data, str):
        return data.removeprefix("\ufeff").encode(errors="surrogatepass")
    encoding = json.detect_encoding(data)
    if encoding.startswith("utf-8"):
        return data.removeprefix(BOM_UTF8)
    try:
        return data.decode(encoding).encode()
    except UnicodeError:
        raise InputError(f"is not valid {encoding.upper()}; save it as UTF-8") from None
