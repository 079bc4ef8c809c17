"""Colour, wrapping and columns for text output. Control characters in the text are escaped."""

from __future__ import annotations

import os
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TextIO

from ..common.redact import printable

if TYPE_CHECKING:
    from ..report.model import Excerpt

_LEAST_ROOM = 30  # columns for text, however narrow the terminal is
_TONES = {
    "bold": "1",
    "dim": "2",
    "pass": "32",
    "works": "32",
    "fixed": "32",
    "warn": "33",
    "limited": "33",
    "unknown": "36",
    "refused": "33",
    "fail": "1;31",
    "breaks": "1;31",
    "setup": "1;31",
    "regression": "1;31",
    "inconclusive": "36",
    "skip": "2",
    "note": "2",
}


class Style(NamedTuple):
    colour: bool = False
    width: int = 100

    def paint(self, text: str, tone: str) -> str:
        text = printable(text)
        if self.colour and text and tone in _TONES:
            return f"\x1b[{_TONES[tone]}m{text}\x1b[0m"
        return text

    def hang(self, lead: str, indent: int, text: str, deeper: str = "") -> list[str]:
        """Text wrapped beside `lead`, which is already painted and `indent` columns wide.

        `deeper` goes before each later line, to tell it from the next item of a list.
        """
        room = max(self.width - indent, _LEAST_ROOM)
        lines = textwrap.wrap(
            printable(text),
            room,
            subsequent_indent=deeper,
            break_long_words=False,
            break_on_hyphens=False,
        )
        first, *rest = lines or [""]
        return [(lead + first).rstrip(), *(" " * indent + line for line in rest)]

    def cut(self, text: str, used: int) -> str:
        """As many whole words as fit on a line of which `used` columns are taken."""
        room = max(self.width - used, _LEAST_ROOM)
        return textwrap.shorten(printable(text), room, placeholder=" ...")

    def table(self, rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
        """Aligned columns. A cell that starts with a status takes its colour."""
        widths = [max(map(columns, column)) for column in zip(*rows, strict=True)]
        lines = []
        for row in rows:
            cells = []
            for cell, width in zip(row, widths, strict=True):
                first_word = cell.partition(" ")[0]
                cells.append(self.paint(cell, first_word) + " " * (width - columns(cell)))
            lines.append((indent + "  ".join(cells)).rstrip())
        return lines


PLAIN = Style()


def style_for(stream: TextIO) -> Style:
    if not stream.isatty():
        return PLAIN
    from shutil import get_terminal_size  # on use, because shutil is slow to import

    return Style(_has_colour(), min(get_terminal_size().columns - 1, 120))


def _has_colour() -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    if os.name != "nt":
        return True
    # The old Windows console prints escape codes as they are. Newer terminals set one of these.
    return any(name in os.environ for name in ("WT_SESSION", "TERM", "TERM_PROGRAM"))


def columns(text: str) -> int:
    """How wide text is on a terminal."""
    shown = printable(text)
    if shown.isascii():
        return len(shown)
    return sum(map(_character_width, shown))


def _character_width(char: str) -> int:
    if unicodedata.combining(char):
        return 0
    if unicodedata.east_asian_width(char) in ("W", "F"):
        return 2
    return 1


def inert_lines(text: str) -> list[str]:
    """Text that keeps its line breaks and loses every other control character."""
    return [printable(line) for line in text.replace("\r\n", "\n").split("\n")]


def verbatim(margin: str, text: str) -> list[str]:
    return [(margin + line).rstrip() for line in inert_lines(text)]


def excerpt_lines(excerpt: Excerpt) -> list[str]:
    """The text on one line, with carets under the marked part."""
    text = printable(excerpt.before + excerpt.mark + excerpt.after)
    carets = "^" * max(columns(excerpt.mark), 1)
    return [text, " " * columns(excerpt.before) + carets]


def paragraphs(blocks: Sequence[Sequence[str]]) -> str:
    """Blocks of lines, with a blank line between those that are not empty."""
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
