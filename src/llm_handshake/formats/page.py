"""The frame of a self-contained HTML page, and elements that escape whatever is put into them."""

from __future__ import annotations

import base64
import hashlib
import html
import pkgutil
from collections.abc import Iterable

from ..common.redact import printable
from .markup import split_code
from .terminal import inert_lines


class Html(str):
    """Markup. Any other string is text."""


Child = str | Iterable["Child"] | None
_VOID = {"input", "meta"}


def tag(selector: str, *children: Child, **attributes: object) -> Html:
    """An element such as `span.pill.fail`.

    In an attribute's name, `_` stands for `-`. A value of None or False leaves the attribute out.
    """
    name, *classes = selector.split(".")
    if classes:
        attributes = {"class": " ".join(classes), **attributes}
    written = "".join(_attribute(key, value) for key, value in attributes.items())
    if name in _VOID:
        return Html(f"<{name}{written}>")
    return Html(f"<{name}{written}>{_joined(children)}</{name}>")


def _attribute(key: str, value: object) -> str:
    if value is None or value is False:
        return ""
    name = key.replace("_", "-")
    text = "" if value is True else _escaped(printable(str(value)), quote=True)
    return f' {name}="{text}"'


def _joined(child: Child) -> str:
    if child is None:
        return ""
    if isinstance(child, Html):
        return child
    if isinstance(child, str):
        return _escaped("\n".join(inert_lines(child)), quote=False)
    return "".join(map(_joined, child))


def _escaped(text: str, quote: bool) -> str:
    # ASCII only: one emoji would make Python store the whole page at four bytes a character.
    return html.escape(text, quote).encode("ascii", "xmlcharrefreplace").decode()


def prose(text: str) -> list[str]:
    return [tag("code", part) if is_code else part for part, is_code in split_code(text)]


def pill(word: str, tone: str = "") -> Html:
    """A status, as a word in its colour."""
    return tag(f"span.pill.{tone or word}", word)


def section(heading: str, *children: Child) -> Html:
    return tag("section", tag("h2", heading), children, id=heading.lower().split()[0])


def definitions(rows: Iterable[tuple[str, str]]) -> Html:
    """Labelled sentences. One without a label goes under the label before it."""
    parts = []
    for label, text in rows:
        if label:
            parts.append(tag("dt", label))
        parts.append(tag("dd", prose(text)))
    return tag("dl", parts)


def grid(heading: Iterable[Child], rows: Iterable[Iterable[Child]]) -> Html:
    """A table whose first column names the rows. It scrolls sideways when it must."""
    head = tag("thead", tag("tr", (tag("th", cell, scope="col") for cell in heading)))
    body = (
        tag("tr", tag("th", name, scope="row"), (tag("td", cell) for cell in cells))
        for name, *cells in rows
    )
    return tag("div.card.scroll", tag("table", head, tag("tbody", body)), tabindex=0)


def page(title: str, *body: Child) -> str:
    """A whole document in ASCII. Its policy lets it load nothing and run only its own script."""
    style, script = _asset("page.css"), _asset("page.js")
    policy = (
        "default-src 'none'; base-uri 'none'; "
        f"style-src {_digest(style)}; script-src {_digest(script)}"
    )
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title} - llm-handshake"),
        tag("style", style),
    )
    document = tag("html", head, tag("body", tag("main", body), tag("script", script)), lang="en")
    return f"<!doctype html>\n{document}\n"


def _asset(name: str) -> Html:
    data = pkgutil.get_data(__name__, name) or b""
    # A browser turns CRLF into LF before it checks the digest.
    return Html(data.decode().replace("\r\n", "\n"))


def _digest(source: str) -> str:
    digest = hashlib.sha256(source.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
