"""Markdown in which any text stays text, as CommonMark and GitHub read it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ..common.redact import printable
from ..report.model import Excerpt
from .terminal import excerpt_lines, inert_lines

# An underscore inside a word is never emphasis, which keeps snake_case readable.
# The last two patterns stop a URL from becoming a link.
_ACTIVE = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|:(?=//)|(?<=[Ww]{3})\.")


def escape(text: str) -> str:
    """For the inside of a line."""
    # The zero-width space after @ keeps a pasted report from notifying anyone.
    return _ACTIVE.sub(r"\\\g<0>", printable(text)).replace("@", "@&#8203;")


def code(text: str) -> str:
    """A code span. Not for a table, where a pipe would end the cell even inside one."""
    if not text:
        return ""
    text = printable(text)
    ticks = "`" * (_longest_ticks(text) + 1)
    if text[0] in "` " or text[-1] in "` ":
        text = f" {text} "  # Markdown drops one space at each end
    return ticks + text + ticks


def split_code(text: str) -> list[tuple[str, bool]]:
    """The parts of a sentence, each with whether it stood between backticks."""
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", text)
    return [(part, at % 2 == 1) for at, part in enumerate(parts)]


def prose(text: str) -> str:
    return "".join(code(part) if is_code else escape(part) for part, is_code in split_code(text))


def block(text: str, language: str = "") -> list[str]:
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return [fence + language, *inert_lines(text), fence]


def excerpt_block(excerpt: Excerpt) -> list[str]:
    return block("\n".join(excerpt_lines(excerpt)), "text")


def facts(rows: Iterable[tuple[str, str]]) -> list[str]:
    """A list of labelled values, each value as code."""
    return [f"- {escape(label)}: {code(text)}" for label, text in rows]


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first row is the heading."""
    lines = [f"| {' | '.join(map(escape, row))} |" for row in rows]
    return [lines[0], "|" + " --- |" * len(rows[0]), *lines[1:]]


def bullets(rows: Iterable[tuple[str, str]]) -> list[str]:
    """Labelled sentences. One without a label goes under the label before it."""
    lines = []
    for label, text in rows:
        if label:
            lines.append(f"- **{escape(label[0].upper() + label[1:])}:** {prose(text)}")
        else:
            lines[-1] += f"<br>{prose(text)}"
    return lines


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)
